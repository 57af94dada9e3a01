// Forms live in dialogs, outside the part of the page that is redrawn, so an update never disturbs typing.

import { draw, h } from "./dom.js";

export const field = (label, control) => h("label.field", h("span", label), control);

/** `submit` gets the fields by name. If it throws, the dialog shows why and keeps what was typed. */
export function openDialog({ title, content, action, submit, danger = false, insists = false }) {
  const fault = h("p.error", { role: "alert" });
  const confirm = h("button", { class: danger ? "danger" : "primary" }, action);
  const back = !insists && h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const form = h("form", h("h2", title), content, fault, h(".actions", back, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  let done = false;

  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      done = true;
      dialog.close();
    } catch (error) {
      draw(fault, error.message);
      fault.scrollIntoView({ block: "nearest" });
    } finally {
      confirm.disabled = false;
    }
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !confirm.disabled) form.requestSubmit();
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (insists && !done) return dialog.showModal();
      dialog.remove();
      resolve();
    };
  });
}

/** Do something that has no form, and show its failure if it has one. */
export async function attempt(title, work) {
  try {
    await work();
  } catch (error) {
    const content = h("p.error", { role: "alert" }, error.message);
    await openDialog({ title, content, action: "Close", insists: true, submit() {} });
  }
}
