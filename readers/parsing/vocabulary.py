"""Keywords for event types, order statuses, availability and publication, separated by spaces."""

EVENT_TYPES = {
    "view": "view views viewed viewitem viewproduct productview productviewed pageview detailpageview detail pv read "
    "watch watched visit visning visad sidvisning",
    "click": "click clicks clicked selectitem productclick productclicked klick",
    "cart": "cart addtocart addedtocart addcart cartadd productadded addtobasket basket varukorg kundvagn",
    "purchase": "purchase purchases purchased purchasecomplete buy bought order ordered ordercompleted transaction "
    "sale sold kop kopt bestallning forsaljning",
    "return": "return returns returned refund refunded retur returnerad aterkop",
    "rating": "rating ratings rate rated review betyg",
}
CANCELLED = (
    "cancelled canceled cancel void voided failed refunded fullyrefunded expired declined trash draft autodraft "
    "checkoutdraft makulerad makulerat annullerad annullerat avbruten avbrutet avbestalld misslyckad misslyckades "
    "aterbetald aterbetalad"
)
# A product that can be ordered counts as in stock. The languages are English, Swedish, Danish and Norwegian, Finnish,
# German, Dutch, French, Spanish, Italian, Portuguese, Polish, Czech and Russian, in that order.
IN_STOCK = (
    "instock available availablenow availablefororder availabletoorder limitedavailability limitedstock limited "
    "lowstock lowinstock fewleft fewinstock lastitems lastitemsinstock stocked onhand unlimited onlineonly preorder "
    "presale backorder backordered onbackorder availableonbackorder buildtoorder madetoorder readytoship "
    "ilager finnsilager finns lagervara tillganglig fatalilager fatalkvar fakvar failager bestallningsvara "
    "forbestall forhandsboka restnoterad "
    "palager paalager fapalager tilgjengelig tilgængelig bestillingsvare forudbestil "
    "varastossa saatavilla tilaustuote "
    "auflager amlager lagernd lieferbar sofortlieferbar verfugbar sofortverfugbar vorratig vorbestellbar vorbestellung "
    "opvoorraad voorradig leverbaar directleverbaar beschikbaar "
    "enstock disponible precommande surcommande "
    "enexistencia enexistencias hayexistencias preventa "
    "disponibile inmagazzino disponibilitaimmediata preordine "
    "emstock emestoque disponivel "
    "dostepny dostepne wmagazynie nastanie "
    "skladem вналичии предзаказ"
)
SOLD_OUT = (
    "outofstock oos soldout sold nostock notinstock outstock noneleft unavailable notavailable nolongeravailable "
    "notforsale discontinued endoflife eol comingsoon instoreonly reserved "
    "slut slutsald slutsalt slutilager slutpalager slutpalagret ejilager inteilager finnsejilager finnsinteilager "
    "ejtillganglig intetillganglig utsald utgatt utgangen utgattursortimentet kommersnart "
    "udsolgt utsolgt ikkepalager ikkepaalager tomtpalager udgaet ikketilgjengelig ikketilgængelig "
    "loppu loppuunmyyty eivarastossa eisaatavilla "
    "ausverkauft vergriffen nichtauflager nichtlagernd nichtlieferbar nichtverfugbar nichtvorratig nichtmehrlieferbar "
    "nichtmehrverfugbar "
    "uitverkocht nietopvoorraad geenvoorraad nietleverbaar nietbeschikbaar "
    "epuise epuisee rupture enrupture rupturedestock enrupturedestock horsstock indisponible nondisponible "
    "agotado agotada sinstock sinexistencias fueradestock nodisponible descatalogado "
    "esaurito esaurita nondisponibile "
    "esgotado semstock semestoque foradeestoque indisponivel "
    "niedostepny niedostepne brak brakwmagazynie braknastanie wyprzedane "
    "vyprodano neniskladem nedostupne нетвналичии распродано"
)
# Words that do not change the meaning of a stock keyword or a count, as in "Temporarily sold out" and "Only 3 left".
STOCK_QUALIFIERS = (
    "temporarily currently only just left remaining more than over pcs pc piece pieces item items unit units "
    "tillfälligt tillfalligt för tillfället endast bara kvar fler än st styck midlertidig midlertidigt kun stk igjen "
    "tilbage tilapäisesti kpl jäljellä vorübergehend derzeit zurzeit momentan leider nur noch stück tijdelijk nog "
    "stuks temporairement momentanément actuellement pièces temporalmente unidades temporaneamente momentaneamente "
    "pezzi temporariamente chwilowo szt dočasně ks временно шт"
)
PUBLISHED = (
    "active published publish public visible enabled live online listed show shown aktiv aktiverad publicerad synlig "
    "publisert udgivet julkaistu aktiviert veroffentlicht sichtbar actief gepubliceerd zichtbaar actif publie activo "
    "publicado attivo pubblicato visibile ativo aktywny opublikowany"
)
UNPUBLISHED = (
    "draft archived unlisted hidden hide invisible notvisible private inactive notactive disabled deactivated "
    "unpublished notpublished offline pending pendingreview scheduled future trash deleted discontinued inaktiv "
    "inaktiverad opublicerad avpublicerad ejpublicerad dold utkast arkiverad privat skjult kladde luonnos piilotettu "
    "deaktiviert entwurf archiviert versteckt unsichtbar unveroffentlicht inactief concept verborgen inactif desactive "
    "brouillon archive masque inactivo borrador oculto inattivo bozza nascosto inativo rascunho nieaktywny szkic ukryty"
)
