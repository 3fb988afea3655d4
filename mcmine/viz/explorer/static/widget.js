// The explorer in a notebook: actions go as messages, and the state is a synced trait.

export default {
  render({ model, el }) {
    const explorer = new Explorer(el, (action) => model.send(action));
    const show = () => explorer.show(model.get("state"));
    model.on("change:state", show);
    show();
    return () => {
      explorer.setRunning(false);
      model.off("change:state", show);
    };
  },
};
