// What a reader of an intact bundle should know: its reservations, and how it was recorded.

const FIRST_HAND = ["hook", "sdk", "gateway", "signer"];
const MOST_NAMED = 5;

const startOf = ([first]) => (first.type === "run.start" ? first.data : {});
const isSigners = ([first]) => /^hushtrail\/signer(\/|$)/.test(first.run_id); // that run never ends
const firstOf = (events, type) => events.find((event) => event.type === type);

/** `runs` has each run's events. */
export function remarksOn(runs, manifest, checkpoint, period) {
  const starts = runs.map(startOf);
  const modes = starts.filter((start) => start.signer_mode || start.origin !== "signer");
  const isApart = ({ signer_mode }) => ["service", "system"].includes(signer_mode);
  const isSet = (name, value) => starts.some((start) => start[name] === value);
  const erased = erasedRuns(runs, manifest);
  const tampered = runs.filter((events) => firstOf(events, "trace.tamper")).map((events) => events[0].run_id);
  const notes = [
    erased.length > 0 && `The content of ${named(erased)} was erased. The records are unchanged.`,
    tampered.length > 0 && `An agent's transcript was changed after it was marked, in ${named(tampered)}.`,
    runs.flat().some((event) => event.data.recorded_late === true) && "Some records were handed over late, and decided on the agent's machine.",
    isSet("content_capture", "full") && "Content was captured in full, and is readable.",
    isSet("reasoning_capture", true) && "The model's reasoning was captured.",
    isSet("digests", "plain") && "Hashes are unsalted, so guesses can be confirmed.",
    checkpoint.cosignatures > 0 && "It has witnesses' cosignatures, which only `hushtrail verify --witness` checks.",
  ];
  return {
    assurance: modes.length && modes.every(isApart) ? "local" : "dev",
    reservations: [...runs.flatMap(reservations), ...(period?.hasLoss ? ["The store lost records of this period, maybe whole runs."] : [])],
    notes: notes.filter(Boolean),
  };
}

function named(ids) {
  const names = ids.slice(0, MOST_NAMED).map((id) => `run ${id.slice(0, 12)}`).join(", ");
  return ids.length > MOST_NAMED ? `${names} and ${ids.length - MOST_NAMED} more` : names;
}

function erasedRuns(runs, manifest) {
  const proofs = runs.filter(isSigners).flat().filter((event) => event.type === "content.erased");
  const proven = new Set(proofs.map((event) => event.data.run_id));
  return manifest.runs.filter((run) => run.erased?.length || proven.has(run.run_id)).map((run) => run.run_id);
}

function reservations(events) {
  const id = events[0].run_id.slice(0, 12);
  const gap = firstOf(events, "capture.gap");
  return [
    events.at(-1).type !== "run.final" && !isSigners(events) && `Run ${id} has no end: it was still open, or was cut short.`,
    gap && `Run ${id} has a gap at #${gap.run_seq}: part of it was not recorded.`,
    !FIRST_HAND.includes(startOf(events).origin) && `Run ${id} was not seen first-hand by the signer.`,
  ].filter(Boolean);
}
