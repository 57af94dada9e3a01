// What is known of a goal. Events say what happened and when to look again; the report says what is so now.

import { get, goalPath } from "../api.js";
import { closeDialogs } from "../dialog.js";
import { onErasure } from "../erasures.js";
import { follow, poll, repeat } from "../refresh.js";
import { here } from "../routes.js";
import { hasEnded } from "../format.js";
import { effectsOf } from "./effects.js";
import { History } from "./history.js";
import { parsed } from "./markdown.js";
import { conversationOf } from "./thread.js";

// A model's reply changes the tokens spent, and has no event.
const LOOK_MS = 2000;
const ARRIVING_MS = 400;
const IDLE_MS = 30_000;

export class Watch {
  goal = null;
  history = new History();
  /** The step that the address names, with its transcript, or with the `fault` that kept it from loading. */
  detail = null;
  /** The Markdown of its conversation's answers, by their text. */
  formatted = new Map();
  /** The same for the answer that is being written, as it was a moment ago. */
  arriving = new Map();
  conversation = null;
  /** Its `effects`. */
  writes = null;
  /** The fields that the goal was submitted with. */
  fields = null;
  #faults = { report: null, events: null };

  /** `reported` gets each new report, before `changed` is called. */
  constructor(id, changed, reported, signal) {
    const takeGoal = (goal, fault) => {
      const isGone = fault?.status === 404;
      if (isGone && this.goal) closeDialogs();
      [this.goal, this.#faults.report] = [isGone ? null : goal, fault];
      if (!fault) reported(goal);
      changed();
      this.lookAtStep();
    };
    const takeStep = (step, fault) => {
      this.detail = { ...step, fault };
      if (step || fault) changed();
    };
    const takeEvents = (events, fault) => {
      this.#faults.events = fault;
      for (const event of events) this.history.add(event);
      // Streamed text changes nothing in the report.
      const texts = events.filter(({ type }) => type.startsWith("answer."));
      if (texts.length) changed();
      if (events.length > texts.length || (fault && this.goal)) look();
    };
    const loadFields = async () => (this.fields = (await get(goalPath(id, "fields"), signal)).fields);
    const loadGoal = async () => {
      const [goal] = await Promise.all([get(goalPath(id), signal), this.fields ?? loadFields()]);
      this.conversation = await conversationOf(goal, this.conversation, signal).catch(() => this.conversation);
      const answers = [...(this.conversation?.goals ?? []), goal].map(({ answer }) => answer);
      this.formatted = await parsed(answers.reverse(), this.formatted);
      this.writes = await effectsOf(goal, this.history, this.writes, signal).catch(() => this.writes);
      return goal;
    };
    const loadStep = () => here().query.step && get(goalPath(id, "steps", here().query.step), signal);
    const look = poll(loadGoal, takeGoal, () => this.pace(LOOK_MS), signal);
    this.lookAtStep = poll(loadStep, takeStep, () => IDLE_MS, signal);
    follow(goalPath(id, "events"), takeEvents, signal);
    const formatArriving = async () => {
      const text = this.history.answer;
      if (!text || !this.goal || hasEnded(this.goal) || this.arriving.has(text)) return;
      this.arriving = await parsed([text], this.arriving);
      changed();
    };
    repeat(formatArriving, () => ARRIVING_MS, signal);
    const readThreadAgain = async () => {
      const { goals } = await get(goalPath(id, "conversation"), signal);
      const lost = this.conversation?.goals.some((turn) => !goals.some((kept) => kept.id === turn.id));
      // Its prompts quote the earlier turns.
      if (lost) closeDialogs(":has(.call-made)");
      if (this.conversation) this.conversation.at = 0;
      look();
    };
    onErasure(() => this.goal && this.conversation, readThreadAgain, signal);
  }

  get fault() {
    return this.#faults.report ?? this.#faults.events;
  }

  /** `ms` while the goal or any of its calls is under way, and much longer once all has stopped. */
  pace(ms) {
    return this.goal && hasEnded(this.goal) && !this.goal.stopping && !this.fault ? IDLE_MS : ms;
  }
}
