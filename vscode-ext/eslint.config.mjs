// The lint rules. The views may make text, but never markup, of what a program gives them.
import js from "@eslint/js";
import typescript from "typescript-eslint";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default typescript.config(
  { ignores: ["dist", "out", "language-server"] },
  js.configs.recommended,
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "no-restricted-properties": ["error", ...markup] },
  },
  { files: ["test/*.ts"], rules: { "@typescript-eslint/no-floating-promises": "off" } },
);
