// OpenCode's server knows neither the session nor the agent that the person has chosen. This runs in its terminal,
// on another thread of the same process, and answers when plugins/agentmail.js asks.
const below = (node) => [node, ...node.getChildren().flatMap(below)];

// Only the words under the input tell the agent, the model and its variant.
function shown(api) {
  const route = api.route.current;
  const input = below(api.renderer.root).find((node) => node.traits?.role === "prompt");
  if (!api.state.ready || !input || !["home", "session"].includes(route.name)) return undefined;
  const texts = below(input.parent).filter((node) => node !== input && node.plainText);
  const [agent, ...labels] = texts.map((node) => node.plainText.trim());
  const isNamed = (model, provider) => labels.some((each, at) => each === model.name && labels[at + 1] === provider.name);
  const [model] = api.state.provider.flatMap((each) => Object.values(each.models).filter((model) => isNamed(model, each)));
  return {
    session: route.params?.sessionID,
    agent,
    model: model && { providerID: model.providerID, modelID: model.id },
    variant: Object.keys(model?.variants ?? {}).find((each) => labels.includes(each)),
  };
}

export default {
  id: `agentmail ${import.meta.url}`,
  async tui(api) {
    const channel = new BroadcastChannel("agentmail");
    channel.onmessage = ({ data }) => {
      if (data.open) api.route.navigate("session", { sessionID: data.open });
      if (data.question) channel.postMessage({ answer: data.question, shown: shown(api) });
    };
    api.lifecycle.onDispose(() => channel.close());
  },
};
