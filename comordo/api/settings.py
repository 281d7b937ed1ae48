"""Settings of the API. The defaults deny access, so a view that does not extend `Endpoint` serves nobody."""

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["comordo.api.authentication.BearerKeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["comordo.api.authentication.ApiKeyPermission"],
    "DEFAULT_THROTTLE_CLASSES": ["comordo.api.throttling.ApiKeyThrottle"],
    "DEFAULT_PARSER_CLASSES": ["comordo.api.serialization.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["comordo.api.serialization.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "comordo.api.serialization.SingleFormatNegotiation",
    "DEFAULT_SCHEMA_CLASS": "comordo.api.schema.ApiSchema",
    "EXCEPTION_HANDLER": "comordo.api.errors.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Comordo API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DESCRIPTION": (
        "Live, explained recommendations for one shop. Send a key as `Authorization: Bearer KEY`; the key names the "
        "shop. A secret key can do everything. A public key is for browsers: it can fetch lists and send views, "
        'clicks and cart events. Every error is `{"code", "detail"}`.'
    ),
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/logo.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
}
