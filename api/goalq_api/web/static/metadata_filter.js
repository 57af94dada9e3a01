// The text of a metadata filter, such as `customer=42, region=east`.

const SEPARATORS = ",，;；、";
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const NAME = `${QUOTED}|[^${SEPARATORS}=＝]+?`;
// A separator starts another pair only before a name and =, so that a value can hold commas and spaces.
const END = String.raw`[\s${SEPARATORS}]*$|\s*[${SEPARATORS}][\s${SEPARATORS}]*(?=(?:${NAME})[=＝])|\s+(?=(?:${QUOTED}|[^\s${SEPARATORS}=＝]+)\s*[=＝])`;
const PAIR = new RegExp(String.raw`^[\s${SEPARATORS}]*(${NAME})\s*[=＝]\s*(${QUOTED}|.*?)(?:${END})`, "s");

/** The [name, value] pairs of a filter. Text in double quotes is read as a JSON string. */
export function parseFilter(text) {
  const pairs = [];
  for (let rest = text.trim(); rest;) {
    const [pair, name, value] = rest.match(PAIR) ?? [];
    if (!pair) throw new Error(`Write a metadata filter as name=value, not as “${rest}”.`);
    pairs.push([unquoted(name), unquoted(value)]);
    rest = rest.slice(pair.length);
  }
  const names = pairs.map(([name]) => name);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw new Error(`The filter names “${twice}” twice, and a goal has only one value for it.`);
  return pairs;
}

/** The filter that finds exactly this value. */
export function filterFor(name, value) {
  const quoted = (text) => (/[=＝]|^["\s]|[\s,，;；、]$|\n/.test(text) ? JSON.stringify(text) : text);
  return `${/^$|[,，;；、]/.test(name) ? JSON.stringify(name) : quoted(name)}=${quoted(value)}`;
}

function unquoted(text) {
  try {
    return text.startsWith('"') ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
