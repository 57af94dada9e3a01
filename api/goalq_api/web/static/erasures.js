// Noticing an erasure, for the views that keep text which nothing else would make them read again.

import { get } from "./api.js";
import { poll } from "./refresh.js";

const LOOK_MS = 2000;

/** Calls `erased` after each erasure in the tenant, and once at first. It asks only while `matters()`. */
export function onErasure(matters, erased, signal) {
  let seen = "[]";
  const look = async () => {
    const latest = matters() ? JSON.stringify((await get("v1/erasures?limit=3", signal)).erasures) : seen;
    if (latest !== seen) await erased();
    seen = latest;
  };
  poll(look, () => {}, () => LOOK_MS, signal);
}
