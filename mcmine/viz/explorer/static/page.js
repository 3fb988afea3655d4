// The explorer as a page: actions are posted one after another, and each is answered by the state.

let queue = Promise.resolve();
const explorer = new Explorer(document.body, (action) => (queue = queue.then(() => post(action))));
explorer.act("look");

async function post(action) {
  const headers = { "Content-Type": "application/json" };
  try {
    const response = await fetch("action", { method: "POST", headers, body: JSON.stringify(action) });
    if (response.ok) explorer.show(await response.json());
    else explorer.fail(`The server refused that: ${await response.text()}`);
  } catch (error) {
    explorer.fail(`No answer from "mcmine explore". Is it still running? (${error.message})`);
  }
}
