// Checks messages against the protocol's definition, as the package @vscode/debugprotocol publishes it.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import Ajv from "ajv";

const require = createRequire(import.meta.url);

/** The package has the schema in the form of types. Turning it back takes seconds, so it is kept there. */
async function loadSchema() {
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

const ajv = new Ajv({ strict: false }).addSchema(await loadSchema(), "dap");

function definitionOf(message) {
  const name = message.event ?? message.command;
  const kind = message.type[0].toUpperCase() + message.type.slice(1);
  if (message.success === false) return "ErrorResponse";
  return name.startsWith("clgdb/") ? kind : name[0].toUpperCase() + name.slice(1) + kind;
}

/** What is wrong with a message of the server's, if anything. An unknown field counts. */
export function violation(message) {
  const check = ajv.getSchema(`dap#/definitions/DebugProtocol.${definitionOf(message)}`);
  return check(message) ? undefined : `${JSON.stringify(check.errors)} in ${JSON.stringify(message)}`;
}
