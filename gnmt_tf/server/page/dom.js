// Text reaches the document only as text nodes, so markup in it stays text.

export const $ = (selector) => document.querySelector(selector);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Makes the `span`s in `container` one stop for Tab, with the arrow keys between them. */
export function useArrowKeys(container) {
  container.addEventListener("focusin", ({ target }) => {
    if (target !== container) setTabStop(container, target);
  });
  container.addEventListener("keydown", (event) => {
    const forward = container.dir === "rtl" ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward }[event.key];
    if (!step || event.shiftKey || event.altKey || event.target === container) return;
    event.preventDefault();
    (step > 0 ? event.target.nextElementSibling : event.target.previousElementSibling)?.focus();
  });
}

export function setTabStop(container, item) {
  container.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  item?.setAttribute("tabindex", 0);
}

/** Offers `blob` as a download. The link works until its URL is revoked. */
export function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name, textContent: name });
  link.click();
  return link;
}
