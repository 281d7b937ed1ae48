"""Built-in and user-defined words for availability and publication."""

import pytest

from readers import ReadError

IN_STOCK = (
    "In stock; in_stock; yes; 1; I lager; Få i lager; Finns i lager; Auf Lager; Sofort lieferbar; Disponible; "
    "Op voorraad; På lager; Dostępny; В наличии; https://schema.org/InStock; http://schema.org/PreOrder; 5; 5.0; 0,5; "
    "1 200; 10+; >10; >0; 10-20; 3 in stock; In stock (3); Only 2 left; 12 st; 4 st i lager; Nur noch 2 auf Lager; ✓"
)
SOLD_OUT = (
    "Out of stock; No stock; Not in stock; Temporarily out of stock; Currently unavailable; no; 0; 0.0; -2; Slut; "
    "Tillfälligt slut; Tillfälligt slut i lager; Ej i lager; Slutsåld; Ausverkauft; Derzeit nicht verfügbar; Épuisé; "
    "Rupture de stock; Agotado; Non disponibile; Niet op voorraad; Udsolgt; Loppuunmyyty; Niedostępny; Нет в наличии; "
    "https://schema.org/OutOfStock; https://schema.org/Discontinued; 0 in stock; Out of stock (0); 0 st; ✗"
)


def format_catalogue(column, words):
    return f"product_id\tname\t{column}\n" + "".join(f"p{index}\tP\t{word}\n" for index, word in enumerate(words))


@pytest.mark.parametrize("column", ["availability", "stock"])
@pytest.mark.parametrize(("text", "expected"), [(IN_STOCK, True), (SOLD_OUT, False)])
def test_stock_words_and_counts_set_availability(read_file, column, text, expected):
    words = text.split("; ")
    products = read_file(format_catalogue(column, words)).products
    assert dict(zip(words, products["available"], strict=True)) == dict.fromkeys(words, expected)


def test_empty_stock_cell_gives_null_availability(read_file):
    assert read_file(format_catalogue("availability", ["", "-", "NULL"])).products["available"].count() == 0


@pytest.mark.parametrize("column", ["availability", "stock"])
def test_unknown_stock_words_are_reported_together_and_can_be_mapped(read_file, small_blocks, column):
    text = format_catalogue(column, ["Back in 3 weeks", *["5"] * 40, "Plenty", "●", "○"])
    with pytest.raises(ReadError, match=r"stock words are unknown.*option stock_words") as error_info:
        read_file(text)
    assert error_info.value.values == ("Back in 3 weeks", "Plenty", "○", "●")
    assert (error_info.value.option, error_info.value.choices) == ("stock_words", ("in-stock", "sold-out"))
    mapping = ["back in 3 weeks=sold-out", "PLENTY=in-stock", "●=in-stock", "○=sold-out"]
    assert read_file(text, stock_words=mapping).products["available"].to_list() == [False, *[True] * 42, False]


def test_user_mapping_overrides_the_vocabulary(read_file):
    text = format_catalogue("availability", ["Backorder"])
    assert read_file(text, stock_words={"backorder": "sold-out"}).products["available"].to_list() == [False]


@pytest.mark.parametrize(
    "template",
    [
        "product_id,name,status\na,A,{}\n",
        "product_id,name,hidden\na,A,{}\n",
        "Handle,Title,Variant Price,Published,Status\na,A,5,TRUE,{}\n",
        "ID,Type,Name,Regular price,Images,Published\n1,simple,A,5,,{}\n",
    ],
)
def test_unknown_publication_word_requires_a_mapping(read_file, template):
    assert read_file(template.format("Entwurf")).products["published"].to_list() == [False]
    text = template.format("On hold")
    with pytest.raises(ReadError, match="published_words") as error_info:
        read_file(text)
    assert error_info.value.values == ("On hold",)
    for meaning, expected in (("hidden", False), ("published", True)):
        assert read_file(text, published_words={"on hold": meaning}).products["published"].to_list() == [expected]
