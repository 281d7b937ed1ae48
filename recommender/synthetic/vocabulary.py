"""The product names, categories and brands of the generated shop, an invented home and garden store."""

from typing import NamedTuple


class ProductKind(NamedTuple):
    """A type of product, with its base price."""

    name: str
    price: float
    is_consumable: bool = False


class ProductRange(NamedTuple):
    """Complementary product kinds, which are often bought together."""

    category: str
    purpose: str
    finishes: tuple[str, ...]
    kinds: tuple[ProductKind, ...]
    peak_month: int | None = None


GLAZES = ("Sand", "Slate", "Ivory", "Moss", "Terracotta")
DYES = ("Oat", "Indigo", "Sage", "Rust", "Charcoal")
PAINTS = ("Forest Green", "Mustard", "Navy", "Brick Red", "Graphite")
SCENTS = ("Lavender", "Cedar", "Bergamot", "Fig", "Juniper")


def _build_kinds(*kinds: tuple[str, float] | tuple[str, float, bool]) -> tuple[ProductKind, ...]:
    return tuple(ProductKind(*kind) for kind in kinds)


# fmt: off
DEPARTMENTS: tuple[tuple[ProductRange, ...], ...] = (
    (
        ProductRange("Coffee & Tea > Coffee", "slow morning coffee", GLAZES, _build_kinds(
            ("Coffee Dripper", 28), ("Paper Filters", 6, True), ("Coffee Beans", 14, True), ("Hand Grinder", 65),
            ("Espresso Cup", 12))),
        ProductRange("Coffee & Tea > Tea", "an afternoon pot of tea", GLAZES, _build_kinds(
            ("Teapot", 42), ("Loose Leaf Tea", 11, True), ("Tea Strainer", 9), ("Teacup", 14), ("Tea Caddy", 16)), 1),
    ),
    (
        ProductRange("Kitchen > Baking", "weekend baking", GLAZES, _build_kinds(
            ("Mixing Bowl", 26), ("Baking Parchment", 5, True), ("Loaf Tin", 19), ("Rolling Pin", 22),
            ("Apron", 34)), 11),
        ProductRange("Kitchen > Cookware", "everyday cooking", PAINTS, _build_kinds(
            ("Casserole Dish", 110), ("Dish Cloths", 8, True), ("Frying Pan", 68), ("Oven Glove", 15),
            ("Trivet", 18))),
    ),
    (
        ProductRange("Garden > Growing", "sowing and potting", PAINTS, _build_kinds(
            ("Plant Pot", 16), ("Herb Seed Kit", 7, True), ("Trowel", 18), ("Watering Can", 39),
            ("Garden Gloves", 14, True)), 4),
        ProductRange("Garden > Picnic", "long days outdoors", PAINTS, _build_kinds(
            ("Picnic Blanket", 55), ("Citronella Candle", 10, True), ("Cool Bag", 38), ("Enamel Mug", 12),
            ("Lantern", 44)), 7),
    ),
    (
        ProductRange("Bath > Body Care", "a daily wash", SCENTS, _build_kinds(
            ("Hand Soap", 12, True), ("Hand Cream", 15, True), ("Bath Salts", 17, True), ("Body Oil", 24, True),
            ("Shampoo Bar", 11, True))),
        ProductRange("Bath > Towels", "a calmer bathroom", DYES, _build_kinds(
            ("Bath Towel", 36), ("Hand Towel", 18), ("Bath Mat", 32), ("Bathrobe", 85), ("Face Cloths", 9, True))),
    ),
    (
        ProductRange("Home > Bedroom", "a good night's sleep", DYES, _build_kinds(
            ("Linen Duvet Cover", 140), ("Pillowcase", 26), ("Fitted Sheet", 70), ("Bedspread", 120),
            ("Sleep Mask", 16))),
        ProductRange("Home > Living Room", "evenings on the sofa", DYES, _build_kinds(
            ("Wool Throw", 95), ("Cushion Cover", 29), ("Pillar Candle", 9, True), ("Candle Holder", 24),
            ("Vase", 38)), 10),
    ),
    (
        ProductRange("Stationery > Writing", "notes and letters", PAINTS, _build_kinds(
            ("Notebook", 14, True), ("Fountain Pen", 45), ("Ink Cartridges", 6, True), ("Pencil Case", 21),
            ("Weekly Planner", 19)), 9),
        ProductRange("Stationery > Art", "sketching and painting", PAINTS, _build_kinds(
            ("Sketchbook", 16, True), ("Watercolour Set", 34), ("Brush Roll", 22), ("Drawing Pencils", 11, True),
            ("Table Easel", 48))),
    ),
    (
        ProductRange("Kids > Toys", "small hands at play", PAINTS, _build_kinds(
            ("Wooden Blocks", 32), ("Crayons", 7, True), ("Toy Train", 39), ("Jigsaw Puzzle", 17),
            ("Soft Rabbit", 25)), 12),
        ProductRange("Kids > Mealtime", "first meals and packed lunches", DYES, _build_kinds(
            ("Lunch Box", 19), ("Bibs", 10, True), ("Water Bottle", 17), ("Snack Pot", 8), ("Backpack", 44)), 8),
    ),
    (
        ProductRange("Dining > Tableware", "dinner with friends", GLAZES, _build_kinds(
            ("Dinner Plate", 21), ("Paper Napkins", 5, True), ("Pasta Bowl", 18), ("Serving Platter", 46),
            ("Water Jug", 33))),
        ProductRange("Dining > Christmas", "the Christmas table", PAINTS, _build_kinds(
            ("Advent Star", 35), ("Gift Wrap", 6, True), ("Baubles", 15), ("Table Runner", 31),
            ("Taper Candles", 8, True)), 12),
    ),
)

SERIES = (
    "Alder", "Birka", "Cove", "Dune", "Ember", "Fjord", "Glen", "Harbour", "Isla", "Juno", "Kiln", "Lark", "Meadow",
    "Nord", "Orchard", "Pebble", "Quay", "Rowan", "Skerry", "Tarn", "Umber", "Vale", "Wren",
)
BRANDS = (
    "Ashby & Finch", "Norrsken Studio", "Tolvan", "Little Heron", "Marlowe Works", "Hemvik", "Oak & Otter",
    "Studio Lume", "Fenwold", "Brisa Goods", "Kestrel Lane",
)
# fmt: on
STYLES = ("classic", "minimal", "rustic", "handmade", "recycled")
