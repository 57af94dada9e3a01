// Models' text as Markdown, which the server parses into elements.

import { post } from "../api.js";
import { h } from "../dom.js";

// As in markdown.py. What does not fit is shown as it was written.
const CHARACTERS_AT_ONCE = 200_000;

/** A map from each text to its elements, or to null. What `earlier` has is not asked for again. */
export async function parsed(texts, earlier) {
  const found = new Map(texts.filter((text) => earlier.has(text)).map((text) => [text, earlier.get(text)]));
  let room = CHARACTERS_AT_ONCE;
  const fits = (text) => text.length <= room && (room -= text.length) >= 0;
  const fresh = texts.filter((text) => text && typeof text === "string" && !found.has(text) && fits(text));
  const reply = fresh.length && (await post("v1/markdown", fresh).catch(() => null));
  if (reply) fresh.forEach((text, index) => found.set(text, reply.elements[index]));
  return found;
}

export const markdown = (elements) => elements && h(".value.markdown", elements.map(element));

/** The server sends only tags that its Markdown has, and only web and mail addresses. */
function element(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, align, children } = node;
  const link = href && { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return h(tag, { ...link, start, class: align }, children.map(element));
}
