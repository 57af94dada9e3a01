// Keeps a second click from pressing whatever the first one put under the pointer.

/** Too short a time for a person to notice that something has moved or appeared. */
export const REACTION_MS = 600;
const DOUBLE_CLICK_MS = 500;
const SAME_SPOT_PX = 12;
const CONTROLS = "button, a, summary, input, textarea, select, label";

/** Ignores, on the whole page, a click that follows another at once and lands on a different control. */
export function ignoreStrayClicks() {
  let first = null;
  const controlOf = (event) => event.target.closest(CONTROLS);
  // Not every touch screen counts clicks in `detail`. A key's click has a `detail` of 0.
  const repeats = (event) =>
    event.detail > 1 ||
    (event.detail === 1 &&
      event.target.closest("button") &&
      event.timeStamp - first.at < DOUBLE_CLICK_MS &&
      Math.hypot(event.clientX - first.x, event.clientY - first.y) < SAME_SPOT_PX);
  const isStray = (event) => first?.control && controlOf(event) !== first.control && repeats(event);

  addEventListener("mousedown", (event) => isStray(event) && event.preventDefault(), true);
  addEventListener(
    "click",
    (event) => {
      // A label passes its click on to its field, and a script may click too.
      if (!event.isTrusted || event.timeStamp === first?.at) return;
      if (!isStray(event)) {
        const control = event.detail && controlOf(event);
        first = { control, at: event.timeStamp, x: event.clientX, y: event.clientY };
        return;
      }
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
}

let release = null;

/** Whatever a dialog has just brought up or uncovered takes no click for a moment. See `.held` in the CSS. */
export function holdButtons() {
  document.body.classList.add("held");
  clearTimeout(release);
  release = setTimeout(() => document.body.classList.remove("held"), REACTION_MS);
}
