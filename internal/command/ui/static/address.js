// All that a view shows follows from the address, so any view can be shared.

const queryOf = (params) => new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();

// A link and a question keep to the chosen pipeline, unless they name another.
const within = (params) => queryOf({ pipeline: here().params.pipeline, ...params });

export const link = (view, params = {}) => `#/${view}?${within(params)}`.replace(/\?$/, "");

export function here() {
  const [, view = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  const { index, doc, ...params } = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "overview", params, opened: doc && { index, id: doc } };
}

// opening links to the present view with a document open.
export function opening(place) {
  const { view, params } = here();
  return link(view, { ...params, index: place.index, doc: place.id });
}

// go also asks again when the address stays the same.
export function go(view, params) {
  const address = link(view, params);
  if (location.hash === address) dispatchEvent(new Event("again"));
  else location.hash = address;
}

export const file = (name, params) => `api/${name}?${within(params)}`;

// ask marks an error as unanswered if Kafka or the engine is to blame.
export async function ask(name, params, signal) {
  const response = await fetch(file(name, params), { signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("kebridge ui does not answer. Is it still running?");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { unanswered: response.status === 502 });
  return response.json();
}
