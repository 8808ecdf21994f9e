// Reads the JSON Schema of agentic_nb.views.wire on stdin, and writes its TypeScript types.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

// pydantic gives every field a title, and each title would become a type of its own.
const schema = JSON.parse(readFileSync(0, "utf8"), (key, value) => {
  if (key === "properties") {
    for (const field of Object.values(value)) delete field.title;
  }
  return value;
});
const bannerComment = "// Generated from agentic_nb/views/wire.py by `make frontend`. Don't edit.";
writeFileSync("src/canvas/wire.ts", await compile(schema, "Protocol", { bannerComment }));
