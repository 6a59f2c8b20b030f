const isUuid = (text: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);

/** A filter for something that the user gave by its name or by its id. */
export const byNameOrId = (text: string, idKey = "id", nameKey = "name"): Record<string, string> => ({
  [isUuid(text) ? idKey : nameKey]: text,
});
