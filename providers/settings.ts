import { UserError } from "../model/errors";
import { type FlatSettings, settingChanges } from "../model/plan/settings";
import type { Provider } from "./provider";

export interface SettingsInputs {
  settings: FlatSettings;
  /** Only makes it wait for the cluster, so that the edits of a run that failed are listed again. */
  after?: boolean;
  /** It is then the first that a destroy deletes, and stops that. */
  isProtected?: boolean;
}

const PROTECTED =
  "The stack is protected, and nothing was deleted. To end the cluster, take out `protect: true` and run `pulumi up` first.";

/** Remembers the user's settings, so that a preview can say which change. It touches nothing. */
export const settingsRecord: Provider<SettingsInputs> = {
  plan: (before, { settings }) => ({ steps: [], settings: before && settingChanges(before.settings, settings) }),
  compared: ({ settings, isProtected }) => ({ settings, isProtected }),
  id: () => "settings",
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),
  delete: ({ isProtected }) => (isProtected ? Promise.reject(new UserError(PROTECTED)) : Promise.resolve()),
};
