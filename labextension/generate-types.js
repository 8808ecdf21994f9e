// Reads a model's JSON Schema on stdin, and writes its TypeScript types to the named file.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const [model, file] = process.argv.slice(2);
// pydantic gives every field a title, and each title would become a type of its own.
const schema = JSON.parse(readFileSync(0, "utf8"), (key, value) => {
  if (key === "properties") {
    for (const field of Object.values(value)) delete field.title;
  }
  return value;
});
const bannerComment = `// Generated from ${model} by \`make frontend\`. Don't edit.`;
writeFileSync(file, await compile(schema, model, { bannerComment, additionalProperties: false }));
