// Comordo's widget for shops' pages: the <comordo-recommendations> element and `window.comordo`. See docs/widget.md.
// It runs on third-party pages, so it never parses text as HTML, lets no exception escape and needs no inline style.
(() => {
  "use strict";

  const TAG_NAME = "comordo-recommendations";
  const VISITOR_KEY = "comordo-visitor";
  const REQUEST_TIMEOUT_MS = 4000;
  const LABELS = {
    en: { list: "Recommended products", previous: "Previous products", next: "More products", was: "Was" },
    sv: { list: "Rekommenderade produkter", previous: "Föregående produkter", next: "Fler produkter", was: "Tidigare" },
  };

  const script = document.currentScript;
  if (!script || customElements.get(TAG_NAME)) return;

  // API client

  const apiUrl = new URL("/api/v1/", script.dataset.server || script.src);
  const logWarning = (message) => console.warn(`Comordo: ${message}`);

  function callApi(path, options) {
    const headers = { Authorization: `Bearer ${script.dataset.key}`, ...options.headers };
    return fetch(new URL(path, apiUrl), { ...options, headers, credentials: "omit", referrerPolicy: "origin" }).catch((error) => {
      // `fetch` reports a network failure and a CORS rejection as the same TypeError.
      const networkError = new Error(`the server is down, the key is wrong, or ${location.origin} is not among the shop's sites.`);
      throw error.name === "TypeError" ? networkError : error;
    });
  }

  async function fetchList(placement, query, signal) {
    const response = await callApi(`recommendations/${encodeURIComponent(placement)}?${query}`, { signal });
    const payload = await response.json();
    if (response.ok) return payload;
    if (!query.has("token") || ![401, 403].includes(response.status)) throw new Error(payload.detail);
    // A token can expire while a tab stays open, so retry for a list without the customer.
    logWarning(payload.detail);
    query.delete("customer");
    query.delete("token");
    return fetchList(placement, query, signal);
  }

  // Consent and events. `visitorId` is set only while there is consent.

  let visitorId = null;
  let identifiedCustomer = null;
  let viewedProduct = null;
  const reportedViews = new Set();
  const elements = new Set();

  const generateRandomId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

  // Returns `operation(localStorage)`, or null if storage is blocked. The visitor id then lasts for one page.
  function accessStorage(operation) {
    try {
      return operation(localStorage);
    } catch {
      return null;
    }
  }

  function setConsent(hasConsent) {
    if (hasConsent === true && !visitorId) {
      const storedId = accessStorage((storage) => storage.getItem(VISITOR_KEY));
      visitorId = storedId || generateRandomId();
      accessStorage((storage) => storage.setItem(VISITOR_KEY, visitorId));
      // A new visitor has no history, so a refresh would only make the lists flicker.
      for (const element of elements) storedId ? element.refresh() : reportElementView(element);
      if (viewedProduct) reportView(viewedProduct);
    } else if (hasConsent !== true) {
      accessStorage((storage) => storage.removeItem(VISITOR_KEY));
      if (!visitorId) return;
      visitorId = null;
      for (const element of elements) element.refresh();
    }
  }

  // A withdrawal of consent propagates to other tabs, and to pages restored from the back-forward cache.
  addEventListener("storage", ({ key, newValue }) => key === VISITOR_KEY && newValue === null && setConsent(false));
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted && visitorId && !accessStorage((storage) => storage.getItem(VISITOR_KEY))) setConsent(false);
  });

  function getCustomer(element) {
    const source = [element, ...elements].find((candidate) => candidate?.getAttribute("customer") && candidate.getAttribute("token"));
    return identifiedCustomer ?? (source && { id: source.getAttribute("customer"), token: source.getAttribute("token") });
  }

  function reportEvent(type, product, details, element) {
    if (!visitorId) return;
    const customer = getCustomer(element);
    const event = { type, product_id: String(product), event_id: generateRandomId(), visitor_id: visitorId, ...details };
    sendEvent(customer ? { ...event, customer_id: customer.id, token: customer.token } : event)
      // If the token has expired, resend the event as the visitor's alone.
      .then((response) => (customer && response.status === 403 && visitorId ? sendEvent(event) : response))
      .then((response) => response.json())
      .then((payload) => {
        const reason = payload.detail ?? payload.results?.[0].reason;
        if (reason) logWarning(`a ${type} event for "${product}" was not stored: ${reason}`);
      })
      .catch((error) => logWarning(`a ${type} event could not be sent: ${error.message}`));
  }

  // `keepalive` lets the request outlive the page.
  const sendEvent = (event) =>
    callApi("events", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify([event]), keepalive: true });

  // Only a visit to a product's page is a view. An impression in a list is no signal of the shopper's interest.
  function reportElementView(element) {
    const product = element.getAttribute("product");
    if (product) reportView(product, element);
  }

  function reportView(product, element) {
    if (!visitorId || reportedViews.has(String(product))) return;
    reportedViews.add(String(product));
    reportEvent("view", product, {}, element);
  }

  // Rendering

  const STYLE = `
    :host { display: block; }
    :host([hidden]), [hidden] { display: none !important; }
    * { box-sizing: border-box; }
    section {
      --muted: var(--comordo-muted, color-mix(in srgb, currentColor 78%, transparent));
      --gap: var(--comordo-gap, 1rem);
      --radius: var(--comordo-radius, 0.75rem);
      --width: var(--comordo-card-width, min(12rem, 42cqi));
      container-type: inline-size; margin-block: var(--comordo-margin, 2rem); line-height: 1.35;
    }
    header { display: flex; align-items: center; gap: 0.5rem; }
    [part=heading] { margin: 0 0 0.75rem; font-size: 1.25em; font-weight: 600; overflow-wrap: anywhere; }
    .arrows { display: flex; gap: 0.5rem; margin-inline-start: auto; margin-bottom: 0.75rem; }
    button {
      display: grid; place-items: center; width: 2.25rem; height: 2.25rem; padding: 0; border-radius: 50%; cursor: pointer;
      border: 1px solid color-mix(in srgb, currentColor 25%, transparent); background: none; color: inherit;
    }
    button:hover { background: color-mix(in srgb, currentColor 8%, transparent); }
    button[aria-disabled=true] { opacity: 0.35; cursor: default; }
    button::before { content: ""; width: 0.5rem; height: 0.5rem; border: solid; border-width: 2px 2px 0 0; transform: rotate(45deg) translate(-1px, 1px); }
    [part~=previous]:dir(ltr), [part~=next]:dir(rtl) { scale: -1 1; }
    ul {
      position: relative; display: grid; grid-auto-flow: column; grid-auto-columns: var(--width); gap: var(--gap);
      margin: 0; padding: 0 0 0.75rem; list-style: none;
      overflow-x: auto; overscroll-behavior-x: contain; scroll-snap-type: x proximity; scrollbar-width: thin;
    }
    :host([layout=grid]) ul { grid-auto-flow: row; grid-template-columns: repeat(auto-fill, minmax(min(var(--width), 100%), 1fr)); row-gap: calc(var(--gap) * 1.5); }
    li { min-width: 0; scroll-snap-align: start; }
    [part=card] { display: flex; flex-direction: column; gap: 0.2rem; height: 100%; border-radius: var(--radius); color: inherit; text-decoration: none; overflow-wrap: anywhere; }
    :focus-visible { outline: 2px solid var(--comordo-accent, currentColor); outline-offset: 2px; }
    a:focus-visible { outline: none; }
    a:focus-visible [part=picture]::after { content: ""; position: absolute; inset: 0; border: 3px solid var(--comordo-accent, currentColor); border-radius: inherit; }
    a:is(:hover, :focus-visible) [part=name] { color: var(--comordo-accent, inherit); text-decoration: underline; }
    [part=picture] {
      position: relative; display: grid; flex: none; place-items: center; aspect-ratio: var(--comordo-image-ratio, 1); margin-bottom: 0.4rem;
      overflow: hidden; border-radius: var(--radius); background: var(--comordo-image-background, color-mix(in srgb, currentColor 7%, transparent));
    }
    [part=picture]:not(:has(img))::before { content: attr(data-initial); font-size: 2.5em; font-weight: 600; text-transform: uppercase; opacity: 0.25; }
    img { position: absolute; inset: 0; width: 100%; height: 100%; object-fit: var(--comordo-image-fit, cover); }
    [part=name], [part=reason] { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
    [part=name] { font-size: 0.95em; font-weight: 500; }
    [part=brand], [part=reason] { color: var(--muted); font-size: 0.8em; }
    [part=prices] { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 0.5em; font-size: 0.95em; }
    [part~=price] { font-weight: 650; }
    [part~=sale] { color: var(--comordo-sale, color-mix(in srgb, #f0182d 70%, currentColor)); }
    s { color: var(--muted); font-size: 0.9em; }
    .visually-hidden { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
    @media (pointer: coarse) { .arrows { display: none; } }
    @media (prefers-reduced-motion: no-preference) {
      ul { scroll-behavior: smooth; }
      img { transition: scale 0.3s; }
      a:hover img { scale: 1.04; }
    }`;
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);

  // String children become text nodes. Falsy attributes and children are omitted.
  function createElement(tag, attributes, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
    node.append(...children.filter(Boolean));
    return node;
  }

  // Returns `text` as an absolute HTTP or HTTPS URL, or null.
  function parseHttpUrl(text) {
    try {
      const url = new URL(text, document.baseURI);
      return text && ["http:", "https:"].includes(url.protocol) ? url.href : null;
    } catch {
      return null;
    }
  }

  // Returns a function that formats an amount. Decimals are omitted only if every price in the list is an integer.
  function createPriceFormatter({ items, locale }) {
    const areAllIntegers = items.every((item) => Number.isInteger(+(item.price ?? 0)) && Number.isInteger(+(item.regular_price ?? 0)));
    return (amount, currency) => {
      const style = /^[A-Z]{3}$/.test(currency) ? { style: "currency", currency } : { minimumFractionDigits: 2 };
      return Number(amount).toLocaleString(locale || undefined, { ...style, ...(areAllIntegers && { minimumFractionDigits: 0 }) });
    };
  }

  function renderPrices(item, formatPrice, labels) {
    if (item.price == null) return null;
    const onSale = Number(item.regular_price) > Number(item.price);
    const wasLabel = createElement("span", { class: "visually-hidden" }, `${labels.was} `);
    return createElement(
      "span",
      { part: "prices" },
      createElement("span", { part: onSale ? "price sale" : "price" }, formatPrice(item.price, item.currency)),
      onSale && createElement("s", { part: "regular-price" }, wasLabel, formatPrice(item.regular_price, item.currency)),
    );
  }

  function renderCard(item, formatPrice, labels, showReason) {
    const name = String(item.name || item.product_id);
    const href = parseHttpUrl(item.url);
    const src = parseHttpUrl(item.image_url);
    const image = src && createElement("img", { part: "image", loading: "lazy", decoding: "async", src });
    if (image) Object.assign(image, { alt: "", onerror: () => image.remove() });
    return createElement(
      href ? "a" : "div",
      { part: "card", href },
      createElement("span", { part: "picture", "aria-hidden": "true", "data-initial": name.match(/[\p{L}\p{N}]/u)?.[0] }, image),
      item.brand && createElement("span", { part: "brand" }, item.brand),
      createElement("span", { part: "name" }, name),
      renderPrices(item, formatPrice, labels),
      showReason && item.reason && createElement("span", { part: "reason" }, item.reason),
    );
  }

  // Returns the buttons that scroll `list`. They are hidden unless it overflows.
  function renderArrows(list, labels) {
    const [previous, next] = [["previous", -1], ["next", 1]].map(([name, step]) => {
      const button = createElement("button", { type: "button", part: `arrow ${name}`, "aria-label": labels[name] });
      button.onclick = () => list.scrollBy(step * (getComputedStyle(list).direction === "rtl" ? -0.9 : 0.9) * list.clientWidth, 0);
      return button;
    });
    const container = createElement("div", { class: "arrows", hidden: "hidden" }, previous, next);
    const updateButtons = () => {
      const overflowWidth = list.scrollWidth - list.clientWidth;
      container.hidden = overflowWidth <= 1;
      previous.setAttribute("aria-disabled", Math.abs(list.scrollLeft) <= 1);
      next.setAttribute("aria-disabled", Math.abs(list.scrollLeft) >= overflowWidth - 1);
    };
    list.addEventListener("scroll", updateButtons, { passive: true });
    new ResizeObserver(() => requestAnimationFrame(updateButtons)).observe(list);
    return container;
  }

  function renderSection(element, payload) {
    const labels = payload.locale?.startsWith("sv") ? LABELS.sv : LABELS.en;
    const formatPrice = createPriceFormatter(payload);
    const items = payload.items.map((item) => {
      const node = renderCard(item, formatPrice, labels, !element.hasAttribute("hide-reasons"));
      // The left (0) and middle (1) buttons open a link.
      const handleClick = ({ button }) => button < 2 && reportEvent("click", item.product_id, { recommendation_id: payload.id }, element);
      if (node.href) node.onclick = node.onauxclick = handleClick;
      return createElement("li", { part: "item" }, node);
    });
    const list = createElement("ul", { part: "list", role: "list" }, ...items);
    if (!list.querySelector("a")) {
      list.tabIndex = 0;
      logWarning("the cards have no links. Give the products a url, or set the product address in the shop's settings.");
    }
    const heading = element.getAttribute("heading");
    const level = element.getAttribute("heading-level")?.match(/^[1-6]$/)?.[0] ?? 2;
    const header = createElement("header", { part: "header" }, heading && createElement(`h${level}`, { part: "heading" }, heading), renderArrows(list, labels));
    return createElement("section", { part: "section", "aria-label": heading || labels.list }, header, list);
  }

  // The custom element

  // Parses comma-separated ids, or a JSON array, which allows ids that contain commas.
  const parseIdList = (text) => (text?.trim().startsWith("[") ? JSON.parse(text) : (text ?? "").split(",").map((id) => id.trim()));

  function buildQuery(element) {
    const customer = getCustomer(element);
    if (element.getAttribute("customer") && !customer) logWarning("a customer needs a token, so this list is not personal.");
    const pairs = [
      ...["product", "category", "n"].map((name) => [name, element.getAttribute(name)]),
      ...parseIdList(element.getAttribute("products")).map((id) => ["product", id]),
      ...parseIdList(element.getAttribute("exclude")).map((id) => ["exclude", id]),
      ["customer", customer?.id],
      ["token", customer?.token],
      ["visitor", visitorId],
    ];
    return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  }

  class RecommendationsElement extends HTMLElement {
    static observedAttributes = [
      ...["placement", "product", "products", "exclude", "category", "n", "customer", "token"],
      ...["heading", "heading-level", "hide-reasons"],
    ];

    #root = this.attachShadow({ mode: "open" });
    #controller = null;

    connectedCallback() {
      this.#root.adoptedStyleSheets = [sheet];
      elements.add(this);
      this.refresh();
    }

    disconnectedCallback() {
      elements.delete(this);
      this.#controller?.abort();
    }

    attributeChangedCallback(name, oldValue, newValue) {
      if (oldValue === newValue || !elements.has(this)) return;
      const affectedElements = name === "customer" || name === "token" ? elements : [this];
      for (const element of affectedElements) element.refresh();
    }

    // Changes in one task are coalesced into one request, and a late response never replaces a newer one.
    refresh() {
      this.#controller?.abort();
      const controller = (this.#controller = new AbortController());
      queueMicrotask(() => controller.signal.aborted || this.#loadList(controller));
    }

    async #loadList(controller) {
      reportElementView(this);
      const timer = setTimeout(() => controller.abort(new Error("the request timed out.")), REQUEST_TIMEOUT_MS);
      let payload = null;
      let content = [];
      try {
        payload = await fetchList(this.getAttribute("placement") || "for-you", buildQuery(this), controller.signal);
        if (payload.items.length) content = [renderSection(this, payload)];
      } catch (error) {
        if (error.name !== "AbortError") logWarning(error.message);
      }
      clearTimeout(timer);
      if (controller !== this.#controller) return;
      this.#root.replaceChildren(...content);
      this.dataset.state = content.length ? "ready" : "empty";
      this.dispatchEvent(new CustomEvent("comordo:load", { bubbles: true, detail: content.length ? payload : null }));
    }
  }

  // The page's commands. Until this script has loaded, `window.comordo` is an array that queues them.

  const commands = {
    consent: setConsent,
    view: (product) => reportView((viewedProduct = product)),
    cart: (product, quantity = 1) => reportEvent("cart", product, { quantity }),
    identify(id, token) {
      identifiedCustomer = id && token ? { id: String(id), token } : null;
      for (const element of elements) element.refresh();
    },
    visitor(callback) {
      callback?.(visitorId);
      return visitorId;
    },
  };

  function runCommands(...calls) {
    for (const call of calls) {
      try {
        const [name, ...args] = call;
        Object.hasOwn(commands, name) ? commands[name](...args) : logWarning(`there is no command "${name}".`);
      } catch (error) {
        logWarning(error.message);
      }
    }
  }

  const queuedCalls = Array.isArray(window.comordo) ? window.comordo : [];
  window.comordo = { ...commands, push: runCommands };
  // Define the element first, so that queued events find their customer. List requests start after the commands have run.
  customElements.define(TAG_NAME, RecommendationsElement);
  if (script.dataset.consent) setConsent(script.dataset.consent === "true");
  runCommands(...queuedCalls);
})();
