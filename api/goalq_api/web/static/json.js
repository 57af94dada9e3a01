// JSON in which an integer keeps every digit: the order that a person approves must be the one refunded.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?\d{16,}$/;
// Characters that show nothing, or that change the order in which their neighbours are shown.
const UNSEEN = /[\p{Cf}\p{Zl}\p{Zp}\x7f-\x9f]/gu;

export const randomToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const MARK = randomToken();

/** JSON text that is written out as it stands. */
class Verbatim {
  constructor(text) {
    this.text = text;
  }
}

/** Metadata is matched as text, so its numbers keep their spelling too: 100.0 is not 100. */
export function parse(text) {
  if (!/\d{16}|"metadata":\{"/.test(text)) return JSON.parse(text);
  const mayChange = (token) => LONG_INTEGER.test(token) || (token[0] !== '"' && `${Number(token)}` !== token);
  return unmarked(JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (mayChange(token) ? `"${MARK}${token}"` : token))));
}

function unmarked(value, isMetadata) {
  if (typeof value === "string" && value.startsWith(MARK)) {
    const token = value.slice(MARK.length);
    return isMetadata || LONG_INTEGER.test(token) ? new Verbatim(token) : Number(token);
  }
  if (value && typeof value === "object") {
    for (const name of Object.keys(value)) value[name] = unmarked(value[name], isMetadata || name === "metadata");
  }
  return value;
}

/** What a person typed in the field `name`, checked, to be sent as it was typed. */
export function typed(text, name) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON. ${error.message}.`);
  }
  return new Verbatim(text);
}

export function stringify(value, indent = 0) {
  const texts = [];
  const mark = (_, part) => (part instanceof Verbatim ? `${MARK}:${texts.push(part.text) - 1}` : part);
  return JSON.stringify(value, mark, indent)
    .replace(UNSEEN, escaped)
    .replace(new RegExp(`"${MARK}:(\\d+)"`, "g"), (_, index) => texts[index]);
}

/** Text with its lines as they are, and with any other character that cannot be seen escaped. */
export const visible = (text) => text.replace(UNSEEN, escaped).replace(/(?!\r?\n|\t)\p{Cc}/gu, escaped);

function escaped(character) {
  const code = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return character.split("").map(code).join("");
}
