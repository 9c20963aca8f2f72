// Emits each operation, with its fragments, as a plain typed string. The stock plugin emits class
// instances, which a bundler cannot drop when they are unused.
const { Kind, print, separateOperations, stripIgnoredCharacters } = require("graphql");

const SUFFIX = { query: "Query", mutation: "Mutation", subscription: "Subscription" };

exports.plugin = (_schema, files, { externalFragments = [] }) => {
  const own = files.flatMap((file) => file.document.definitions);
  const definitions = [...own, ...externalFragments.map((fragment) => fragment.node)];
  const documents = separateOperations({ kind: Kind.DOCUMENT, definitions });
  return own
    .filter((definition) => definition.kind === Kind.OPERATION_DEFINITION)
    .map(({ name: { value: name }, operation }) => {
      const result = name + SUFFIX[operation];
      const type = `string & { __apiType?: (variables: ${result}Variables) => ${result} }`;
      const text = stripIgnoredCharacters(print(documents[name]));
      return `export const ${name}Document: ${type} = ${JSON.stringify(text)};`;
    })
    .join("\n");
};
