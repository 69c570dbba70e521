// Checks messages against the protocol's JSON schema, and against its newer definition as types.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import Ajv from "ajv";
import { ROOT } from "./programs.js";

const require = createRequire(import.meta.url);

/** The protocol's makers publish the schema itself only inside debugpy. */
function publishedSchema() {
  const locate = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
  const packages = execFileSync(path.join(ROOT, ".venv/bin/python"), ["-c", locate], { encoding: "utf8" });
  const file = path.join(packages, "debugpy/_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json");
  // Its definitions mean the same in Ajv's draft of JSON Schema as in its own.
  return { definitions: JSON.parse(fs.readFileSync(file, "utf8")).definitions };
}

/** Unlike the published one, it refuses unknown fields. Making it takes seconds, so it is kept by the types. */
async function schemaOfTypes() {
  const types = require.resolve("@vscode/debugprotocol/lib/debugProtocol.d.ts");
  const kept = path.join(path.dirname(types), "schema.json");
  if (!fs.existsSync(kept)) {
    const { createGenerator } = await import("ts-json-schema-generator");
    const schema = createGenerator({ path: types, skipTypeCheck: true, jsDoc: "none" }).createSchema("*");
    // Nearly all of the protocol's numbers are integers, which its types cannot say.
    fs.writeFileSync(`${kept}.${process.pid}`, JSON.stringify(schema).replaceAll('"number"', '"integer"'));
    fs.renameSync(`${kept}.${process.pid}`, kept);
  }
  const schema = JSON.parse(fs.readFileSync(kept, "utf8"));
  const extensions = { __vscodeVariableMenuContext: { type: "string" }, clgdbObject: { type: "string" } };
  Object.assign(schema.definitions["DebugProtocol.Variable"].properties, extensions);
  return schema;
}

const ajv = new Ajv({ strict: false, validateFormats: false })
  .addSchema(publishedSchema(), "published")
  .addSchema(await schemaOfTypes(), "types");

function definitionOf(message) {
  const name = message.event ?? message.command;
  const kind = message.type[0].toUpperCase() + message.type.slice(1);
  if (message.success === false) return "ErrorResponse";
  return name.startsWith("clgdb/") ? kind : name[0].toUpperCase() + name.slice(1) + kind;
}

/** What is wrong with a message of the server's, if anything. */
export function violation(message) {
  for (const start of ["published#/definitions/", "types#/definitions/DebugProtocol."]) {
    const check = ajv.getSchema(start + definitionOf(message));
    if (!check(message)) return `${JSON.stringify(check.errors)} in ${JSON.stringify(message)}, by ${start}`;
  }
}
