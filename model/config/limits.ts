export const LIMITS = {
  fileBytes: 4 * 2 ** 20,
  /** Values in a stack file once its aliases are expanded. */
  values: 500_000,
  depth: 64,
  nodes: 5000,
};
