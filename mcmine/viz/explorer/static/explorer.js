// The explorer: it turns clicks and keys into actions for Python, and shows the state that
// comes back. `send(action)` is all that it knows of the widget or the server behind it.

const BRUSHES = [..."#F012345678"];
const PAUSE_BETWEEN_STEPS_MS = 250;

class Explorer {
  constructor(host, send) {
    const root = element("div", { className: "mcmine-explorer", innerHTML: MARKUP });
    root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the board's keys for its own
    const named = [...root.querySelectorAll("[data-id]")].map((part) => [part.dataset.id, part]);
    this.parts = { root, ...Object.fromEntries(named) };
    Object.assign(this, { send, state: null, running: false, waiting: 0 });
    this.board = new Board(
      this.parts.board,
      (key, row, col) => this.press(key, row, col),
      (text) => (this.parts.inspector.textContent = text),
    );
    this.parts.brushes.append(...BRUSHES.map((value) => element("button", { value }, value)));
    this.setBrush("1");
    this.connectButtons();
    this.connectForms();
    host.append(root);
  }

  show(state) {
    if (state.has_field !== this.state?.has_field) this.setTool(state.has_field ? "open" : "edit");
    if (this.tool === "peek" && !state.peek_left) this.setTool("open");
    this.state = state;
    this.board.show(state.board);
    showPanels(this.parts, state);
    this.parts.tools.querySelector("[value=peek]").disabled = !state.peek_left;
    this.parts.step.disabled = this.parts.run.disabled = state.over;
    this.addWaiting(-1);
    if (this.running) this.setRunning(!state.over && !state.problem, PAUSE_BETWEEN_STEPS_MS);
  }

  // For a fault on the way to Python, when no state comes back.
  fail(message) {
    this.parts.problem.textContent = message;
    this.setRunning(false);
    this.addWaiting(-1);
  }

  act(action, values = {}) {
    this.addWaiting(1);
    this.send({ action, ...values });
    return true;
  }

  press(key, row, col) {
    const isEditing = this.tool === "edit";
    const paint = (symbol) => this.act("edit", { row, col, symbol });
    const play = (kind) => this.act("play", { kind, row, col });
    if (key === "Enter") return isEditing ? paint(this.brush) : play(this.tool);
    if (["Flag", "f", "F"].includes(key)) return isEditing ? paint("F") : play("flag");
    if (isEditing && BRUSHES.includes(key)) return paint(key);
    if (isEditing && ["Delete", "Backspace"].includes(key)) return paint("#");
    if (!isEditing && key.toLowerCase() === "p") return play("peek");
    const button = { a: "follow", s: "step", "[": "back", "]": "forward" }[key.toLowerCase()];
    this.parts[button]?.click();
    return Boolean(button);
  }

  connectButtons() {
    const { parts } = this;
    const onChoice = (group, choose) =>
      [...group.children].forEach((button) => (button.onclick = () => choose(button.value)));
    onChoice(parts.layers, (layer) => this.act("choose", { layer }));
    onChoice(parts.tools, (tool) => this.setTool(tool));
    onChoice(parts.brushes, (brush) => this.setBrush(brush));
    parts.follow.onclick = () => this.act("follow");
    parts.step.onclick = () => this.act("step");
    parts.run.onclick = () => this.setRunning(!this.running);
    parts.back.onclick = () => this.act("skip", { turns: -1 });
    parts.forward.onclick = () => this.act("skip", { turns: 1 });
    parts.timeline.onchange = () => this.act("go_to", { turn: parts.timeline.value });
    parts.load.onclick = () => this.act("load", { text: parts.text.value });
    parts.browse.onclick = () => parts.file.click();
    parts.file.onchange = () => this.upload(parts.file);
  }

  connectForms() {
    const { parts } = this;
    for (const form of parts.root.querySelectorAll("form")) {
      form.onsubmit = (event) => event.preventDefault();
    }
    parts.rules.onchange = () => this.act("set_rules", readForm(parts.rules));
    parts.prior.onchange = () => this.act("set_prior", readForm(parts.prior));
    parts.choices.onchange = () => this.act("choose", readForm(parts.choices));
    const { board_set, rows, cols, mines } = parts.deal.elements;
    board_set.onchange = () =>
      [rows, cols, mines].forEach((size) => (size.disabled = board_set.value !== "custom"));
    parts.new_game.onclick = () => this.act("new_game", readForm(parts.deal));
    parts.blank.onclick = () => this.act("clear", { rows: rows.value, cols: cols.value });
    parts.board.onpaste = (event) => this.act("load", { text: event.clipboardData.getData("text") });
  }

  // The file goes as bytes, so that Python alone decides how it is encoded.
  upload(input) {
    const [file] = input.files;
    if (!file) return;
    if (file.size > this.state.largest_file) {
      this.parts.problem.textContent = `${file.name} is too large to be a position`;
    } else {
      const reader = new FileReader();
      reader.onload = () => this.act("upload", { content: reader.result.split(",")[1] ?? "" });
      reader.readAsDataURL(file);
    }
    input.value = "";
  }

  setTool(tool) {
    showChoice(this.parts.tools, (this.tool = tool));
    this.parts.brushes.hidden = tool !== "edit";
  }

  setBrush(brush) {
    showChoice(this.parts.brushes, (this.brush = brush));
  }

  setRunning(running, pause = 0) {
    this.running = running;
    this.parts.run.textContent = running ? "Pause" : "Play on";
    clearTimeout(this.timer);
    if (running) this.timer = setTimeout(() => this.act("step"), pause);
  }

  addWaiting(count) {
    this.waiting = Math.max(0, this.waiting + count);
    this.parts.root.ariaBusy = this.waiting > 0;
  }
}
