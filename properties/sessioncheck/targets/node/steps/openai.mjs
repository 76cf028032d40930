// The steps of the contract `openai`, for scripts.

/** @param {any} session @param {any} step */
export async function addItems(session, { items }) {
  await session.addItems(items);
}

/** @param {any} session @param {any} step */
export function getItems(session, { limit } = {}) {
  return limit === undefined ? session.getItems() : session.getItems(limit);
}

/** @param {any} session */
export function popItem(session) {
  return session.popItem();
}

/** @param {any} session */
export async function clearSession(session) {
  await session.clearSession();
}
