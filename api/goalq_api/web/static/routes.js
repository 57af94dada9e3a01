// The page's addresses. All that a view shows is named after the #, so any view can be linked to.

function address(path, query) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${path}${given.size ? `?${given}` : ""}`;
}

export const goalsAddress = (query = {}) => address("", query);
export const goalAddress = (id, query = {}) => address("goal", { id, ...query });
export const batchAddress = (id, query = {}) => address("batches", { id, ...query });
export const overviewAddress = (query = {}) => address("overview", query);
export const TEMPLATES_ADDRESS = "#/templates";
export const WAITING_ADDRESS = "#/waiting";

export function here() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}
