// The service worker. It keeps a copy of each file, and serves that when the network fails.
// The server is asked first, so a new model or page needs no version number.

declare const self: ServiceWorkerGlobalScope;

/** The first visit has loaded these before the service worker starts. */
const PAGE = ["./", "index.html", "page.css", "page.js"];
const copies = caches.open(self.registration.scope);

self.oninstall = (event) => {
  // A failed install would leave the page waiting, so a full disk costs only the copies.
  event.waitUntil(copies.then((cache) => cache.addAll(PAGE)).catch(console.warn));
};
self.onactivate = (event) => event.waitUntil(self.clients.claim());
self.onfetch = (event) => event.respondWith(respond(event));

async function respond(event: FetchEvent): Promise<Response> {
  const [cache, { request }] = [await copies, event];
  try {
    const response = await fetch(request, { cache: "no-cache" });
    if (response.ok) event.waitUntil(cache.put(request, response.clone()));
    return response;
  } catch {
    return (await cache.match(request, { ignoreSearch: true })) ?? Response.error();
  }
}
