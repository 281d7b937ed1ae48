"""Common English and Swedish column names for each field, by precedence. Case, spaces and punctuation are ignored."""

PRODUCT_ID = (
    "product_id, item_id, stock_code, article_id, artikelnummer, artikelnr, art nr, produkt-id, artikel-id, "
    "produktnummer, produktnr, varunummer, product_code, item_code, product_number, product_no, item_number, item_no, "
    "article_number, article_no, prod_id, movie_id, book_id, asin, isbn, produktkod, artikelkod"
)
SKU = "sku, product_sku, item_sku, lineitem_sku, variant_sku, sku_id, sku_code"
PRODUCT_NAME = (
    "product_name, item_name, product_title, item_title, article_name, prod_name, produktnamn, artikelnamn, "
    "benämning, artikelbenämning, varunamn"
)
PRICE = "unit_price, price, item_price, product_price, price_each, price_per_unit, styckpris, à-pris, enhetspris, pris"
VAT_PRICE = (
    "pris inkl moms, pris exkl moms, försäljningspris, sales_price, selling_price, price_incl_tax, price_incl_vat, "
    "price_excl_tax, price_excl_vat, unit_price_incl_tax, unit_price_incl_vat, unit_price_excl_tax, unit_price_excl_vat"
)
CURRENCY = "currency, currency_code, valuta, valutakod"
PRODUCT_DETAIL_NAMES = {
    "department": "department, category_l1, main_category, avdelning, huvudkategori",
    "categories": "categories, category, product_category, item_category, category_name, category_l2, category_code, "
    "category_path, genres, genre, kategorier, kategori, produktkategori, varugrupp, produktgrupp, artikelgrupp",
    "subcategory": "subcategory, category_l3, product_type, underkategori, produkttyp",
    "brand": "brand, brand_name, product_brand, item_brand, manufacturer, vendor, varumärke, märke, tillverkare",
    "image_url": "image_url, image_link, image, image_src, bild, produktbild, bildlänk, bild-url",
}
EVENT_NAMES = {
    "customer_id": "customer_id, user_id, household_id, household_key, kundnummer, kundnr, kund-id, customer_number, "
    "customer_no, cust_id, client_id, member_id, buyer_id, shopper_id, account_id, medlemsnummer, användar-id",
    "email": "email, customer_email, email_address, user_email, billing_email, buyer_email, e-post, kund e-post, "
    "e-postadress, kundens e-post, mejl, mail",
    "phone": "phone, phone_number, customer_phone, billing_phone, buyer_phone, buyer_phone_number, telephone, mobile, "
    "mobile_number, mobile_phone, tel, telefon, telefonnummer, telefonnr, mobil, mobilnummer, mobiltelefon",
    "visitor_id": "visitor_id, anonymous_id, user_pseudo_id, session_id, cookie_id, besökar-id",
    "product_id": f"{PRODUCT_ID}, product, item, article, produkt, artikel, vara",
    "sku": SKU,
    "title": "title",
    "name": f"{PRODUCT_NAME}, product_description, item_description, description, beskrivning, product, produkt",
    "order_id": "order_id, order_number, order_no, order_nr, invoice_no, invoice, invoice_id, invoice_number, "
    "basket_id, transaction_id, transaction_no, bill_no, increment_id, amazon_order_id, receipt_id, receipt_no, "
    "ordernummer, fakturanummer, fakturanr, kvittonummer, kvittonr, order, beställningsnummer",
    "order_alias": "order_alias",
    "type": "event_type, feedback_type, event, event_name, interaction_type, action, behavior_type, händelse, "
    "händelsetyp",
    "status": "order_status, financial_status, orderstatus, status, payment_status, betalstatus",
    "cancelled": "cancelled, canceled, is_cancelled, makulerad",
    "quantity": "quantity, qty, qty_ordered, quantity_purchased, quantity_ordered, order_quantity, item_quantity, "
    "units, antal, kvantitet, beställt antal, antal produkter, antal artiklar, levererat antal",
    "price": f"{PRICE}, {VAT_PRICE}",
    "list_price": "list_price",
    "total": "net_sales, net_amount, net_total, line_total_excl_tax, line_total_excl_vat, total_excl_tax, "
    "total_excl_vat, radsumma exkl moms, summa exkl moms, belopp exkl moms, nettobelopp, line_total, row_total, "
    "lineitem_total, item_total, item_revenue, sales_value, line_amount, radsumma, radbelopp, radtotal, radpris, "
    "line_total_incl_tax, line_total_incl_vat, row_total_incl_tax, radsumma inkl moms",
    "subtotal": "line_subtotal, item_subtotal, gross_sales",
    "discount": "line_discount, line_discount_amount, lineitem_discount, item_discount, radrabatt",
    "discount_percent": "discount_percent, discount_percentage, discount_pct, discount_rate, rabattprocent, rabattsats",
    "tax": "line_tax, line_tax_amount, lineitem_tax, item_tax, line_vat, radmoms",
    "tax_percent": "tax_percent, tax_rate, vat_percent, vat_rate, momssats, momsprocent",
    "refunded": "refunded_quantity, quantity_refunded, qty_refunded, refunded_qty",
    "refunded_amount": "line_refund, line_refunded_amount, item_refund",
    "order_discount": "order_discount, order_discount_amount, cart_discount, orderrabatt",
    "order_shipping": "order_shipping, shipping_amount, shipping_total, shipping_cost, shipping_fee, shipping, "
    "fraktkostnad, frakt",
    "order_tax": "order_tax, order_tax_amount, ordermoms",
    "order_refund": "order_refund, order_refund_amount, order_refunded_amount",
    "order_total": "order_total, order_total_amount, order_amount, grand_total, ordersumma, ordertotal, ordervärde",
    "currency": CURRENCY,
    "rating": "rating, betyg, stars, book_rating, event_value, value",
    "value": "",
    "timestamp": "timestamp, invoice_date, order_date, order_created_at, date_ordered, transaction_timestamp, "
    "event_time, event_timestamp, datetime, order_datetime, purchase_date, transaction_date, orderdatum, köpdatum, "
    "fakturadatum, beställningsdatum, date, datum, created_at, ordered_at, purchased_at, date_created, tidpunkt, "
    "skapad, t_dat, time, tid",
    "time_of_day": "time, order_time, ordertid, tid, klockslag",
    "event_id": "event_id",
    "recommendation_id": "recommendation_id",
    "is_analytics": "is_analytics",
    "customer_attributes": "customer_attributes",
    **PRODUCT_DETAIL_NAMES,
}
PRODUCT_NAMES = {
    "product_id": f"{PRODUCT_ID}, id, handle",
    "parent_id": "parent_id, parent_sku, parent, item_group_id, huvudartikel, huvudprodukt, moderartikel",
    "sku": SKU,
    "other_ids": "other_ids",
    "titles": "titles",
    "name": f"{PRODUCT_NAME}, name, title, namn, titel, product, produkt, comment",
    "description": "description, product_description, beskrivning, produktbeskrivning, short_description",
    **PRODUCT_DETAIL_NAMES,
    "tags": "tags, labels, keywords, taggar, etiketter, nyckelord",
    "price": f"regular_price, ordinarie pris, list_price, {PRICE}, {VAT_PRICE}",
    "sale_price": "sale_price, special_price, discount_price, reapris, kampanjpris, extrapris",
    "sale_starts_at": "sale_starts_at, sale_start, sale_starts, sale_start_date, sale_from, sale_price_start, "
    "sale_price_start_date, date_sale_price_starts, date_on_sale_from, special_from_date, special_price_from_date, "
    "discount_start, discount_from, kampanjstart, kampanj från, kampanjpris från, reastart, rea från, reapris från",
    "sale_ends_at": "sale_ends_at, sale_end, sale_ends, sale_end_date, sale_to, sale_until, sale_price_end, "
    "sale_price_end_date, date_sale_price_ends, date_on_sale_to, special_to_date, special_price_to_date, "
    "discount_end, discount_to, kampanjslut, kampanj till, kampanjpris till, reaslut, rea till, reapris till",
    "currency": CURRENCY,
    "available": "available, availability, in_stock, is_in_stock, stock_status, i lager, lagerstatus, tillgänglig",
    "stock": "stock, stock_quantity, stock_qty, inventory, current_stock, available_quantity, quantity_available, "
    "on_hand, quantity_on_hand, quantity, qty, lagersaldo, lager, saldo, "
    "antal i lager, lagerantal, antal",
    "location": "location, location_id, location_name, stock_location, warehouse, warehouse_id, warehouse_name, "
    "source_code, store, store_id, store_name, lagerställe, lagerplats, lagernamn, butik",
    "sells_without_stock": "sells_without_stock",
    "published": "published, active, is_active, visible, enabled, status, publicerad, aktiv, synlig",
    "hidden": "is_hidden, hidden, dold, dölj produkt",
    "gift_card": "gift_card, presentkort",
    "url": "url, product_url, link, länk, produktlänk",
    "created_at": "created_at, creation_timestamp, date_created, date_added, created, skapad, timestamp",
    "attributes": "attributes",
    "attribute": "color, colour, size, material, gender, style, package_size, färg, storlek",
}
