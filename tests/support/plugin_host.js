// A stand-in for a CLI with a plugin. It follows the real core, does what each line of its input says, and reports.
const report = (fields) => console.log(JSON.stringify(fields));
let refusal;
const link = Link.open(process.cwd(), "one", {
  tell: (told, isFault) => report({ told, isFault }),
  wake(wake) {
    if (refusal) throw new Error(refusal);
    report({ wake });
  },
});
for await (const line of createInterface({ input: process.stdin })) {
  const [name, fields] = JSON.parse(line);
  if (name === "model") link.asksTheModel();
  else if (name === "refuse") refusal = fields.why;
  else {
    const reply = name === "end" ? link.close(fields) : link.send(name, fields);
    await new Promise(setImmediate);
    report({ sent: name });
    report({ reply: (await reply) ?? {} });
  }
}
