// Forms live in dialogs, outside the part of the page that is redrawn, so an update never disturbs typing.

import { holdButtons } from "./clicks.js";
import { draw, h, keepFocus } from "./dom.js";

/** What was typed in the dialogs that were closed without being submitted, by the name of the draft. */
const drafts = new Map();

export const field = (label, control) => h("label.field", h("span", label), control);

/**
 * Shows a form, and resolves when it closes. `submit` gets the fields by name. If it throws, the dialog shows
 * why and keeps what was typed. A dialog with a `draft` name gets its text back when it is opened again.
 * One without `submit` only shows its content.
 */
export function openDialog({ title, content, action, submit, draft, danger = false, insists = false }) {
  const fault = h("p.error", { role: "alert" });
  const confirm = h("button", { class: danger ? "danger" : "primary" }, action);
  const back = !insists && submit && h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const heading = h("h2", { tabindex: -1 }, title);
  const form = h("form", { novalidate: true }, heading, content, fault, h(".actions", back, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  const refocus = keepFocus();
  let [busy, done, edited] = [false, false, restore(form, drafts.get(draft))];

  const setBusy = (now) => {
    busy = now;
    form.ariaBusy = confirm.ariaDisabled = `${now}`;
    // To leave now would hide the outcome.
    if (back) back.disabled = now;
    draw(confirm, now ? "Sending…" : action);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    draw(fault);
    try {
      checkFields(form);
      await submit?.(Object.fromEntries(new FormData(form)));
      done = true;
      holdButtons(); // The event of its closing comes later.
      dialog.close();
    } catch (error) {
      // A browser lets a second Esc close any dialog.
      if (!dialog.isConnected) document.body.append(dialog);
      if (!dialog.open) dialog.showModal();
      draw(fault, error.message);
      fault.scrollIntoView({ block: "nearest" });
    } finally {
      setBusy(false);
      if (done) drafts.delete(draft);
    }
  };
  form.oninput = () => (edited = true);
  form.onreset = () => {
    edited = false;
    form.querySelector(".restored").remove();
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  dialog.oncancel = (event) => {
    if (busy) event.preventDefault();
  };
  document.body.append(dialog);
  dialog.showModal();
  holdButtons();
  // Enter in a one-line field submits, so the key that opened the dialog must not find one by chance.
  (form.querySelector("[autofocus], textarea") ?? heading).focus({ preventScroll: true });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (insists && !done) return dialog.showModal();
      if (draft && edited && !done)
        drafts.set(
          draft,
          [...form.elements].filter(({ name }) => name),
        );
      else drafts.delete(draft);
      dialog.remove();
      refocus();
      holdButtons();
      resolve();
    };
  });
}

/** Closes the open dialogs that match `selector`, because what they show has been erased. */
export function closeDialogs(selector = "") {
  for (const dialog of document.querySelectorAll(`dialog[open]${selector}`)) dialog.close();
}

/** Copies the values of an earlier form's `fields` into `form`. Returns whether there were any. */
function restore(form, fields) {
  if (!fields) return false;
  for (const old of fields) {
    const property = { checkbox: "checked", file: "files" }[old.type] ?? "value";
    const control = form.elements[old.name];
    if (!control || control[property] === old[property]) continue;
    control[property] = old[property];
    unfold(control);
  }
  const discard = h("button.plain", { type: "reset" }, "Discard it");
  form.firstChild.after(h("p.quiet.restored", "What you typed before is kept. ", discard));
  return true;
}

/** The browser's own check says nothing about a field that is folded away. */
function checkFields(form) {
  // Spaces are no text.
  for (const control of form.querySelectorAll("textarea[required]")) if (!control.value.trim()) control.value = "";
  const invalid = form.querySelector(":invalid");
  if (!invalid) return;
  unfold(invalid);
  invalid.focus();
  throw new Error(`${invalid.labels[0].firstChild.textContent}: ${invalid.validationMessage}`);
}

const unfold = (control) => control.closest("details")?.setAttribute("open", "");

/** Do something that has no form, and show its failure if it has one. */
export async function attempt(title, work) {
  try {
    await work();
  } catch (error) {
    const content = h("p.error", { role: "alert" }, error.message);
    await openDialog({ title, content, action: "Close", insists: true, submit() {} });
  }
}
