// Loads kubestead's sources as a new process would, so that nothing which a module remembers outlives a run.
import * as fs from "node:fs";
import * as path from "node:path";
import { transformSync } from "@swc/core";
import { clock, SimulatedDate } from "./simulated-clock";

const ROOT = path.resolve(__dirname, "../..");
/** A global is slow to look up under jest, and a parameter is not. */
const BUILT_INS = { Array, Boolean, JSON, Map, Math, Number, Object, Promise, Set, String, URL, URLSearchParams };
const SHARED_GLOBALS = { ...BUILT_INS, Date: SimulatedDate, process: { on: () => undefined, env: {}, pid: 1 } };
const MAX_MEMOIZED = 2000;
const OWN_GLOBALS = ["console", "setTimeout", "clearTimeout", "setInterval", "clearInterval"];

const compiled = new Map<string, (...parameters: unknown[]) => void>();
const resolved = new Map<string, string>();
/** Those of model/ are pure, and are loaded once. */
const pureModules = new Map<string, { exports }>();
const packages = new Map<string, unknown>();

function compile(file: string) {
  const { code } = transformSync(fs.readFileSync(path.join(ROOT, file), "utf8"), {
    swcrc: false,
    jsc: { parser: { syntax: "typescript" }, target: "es2022", transform: { useDefineForClassFields: false } },
    module: { type: "commonjs" },
  });
  const parameters = ["module", "exports", "require", "__filename", ...Object.keys(SHARED_GLOBALS), ...OWN_GLOBALS];
  return new Function(...parameters, `${code}\n//# sourceURL=${file}`) as (...parameters: unknown[]) => void;
}

function remembered<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

function memoized(pure: (...given: unknown[]) => unknown) {
  const results = new Map<string, unknown>();
  return (...given: unknown[]) => {
    if (results.size > MAX_MEMOIZED) results.clear();
    return remembered(results, JSON.stringify(given), () => pure(...given));
  };
}

/** YAML and XML would take most of the time, and the same texts come again in every run. */
const SHORTCUTS = {
  "model/kubeconfig.ts": (real) => ({ ...real, currentContext: memoized(real.currentContext) }),
  "model/render/yaml.ts": (real) => ({ ...real, toYaml: memoized(real.toYaml) }),
  "model/libvirt/xml.ts": (real) => ({ ...real, Xml: Object.assign(real.Xml, { parse: memoized(real.Xml.parse) }) }),
};

function resolve(importer: string, name: string): string {
  if (!name.startsWith(".")) return name;
  return remembered(resolved, `${importer} ${name}`, () => {
    const base = path.join(path.dirname(importer), name);
    return fs.existsSync(path.join(ROOT, `${base}.ts`)) ? `${base}.ts` : `${base}/index.ts`;
  });
}

export class SimulatedProcess {
  isAlive = true;
  private readonly modules = new Map<string, { exports }>();
  private readonly globals: Record<string, unknown>;

  /** `standIns` take the place of modules, by a package's name or a file's path. */
  constructor(
    print: (line: string) => void,
    readonly standIns: Record<string, object> = {},
  ) {
    const clear = (handle) => handle?.cancel();
    this.globals = {
      console: { log: print, warn: print, error: print },
      setTimeout: (fire, ms) => this.startTimer(fire, ms, false),
      setInterval: (fire, ms) => this.startTimer(fire, ms, true),
      clearTimeout: clear,
      clearInterval: clear,
    };
    standIns["node:timers/promises"] = { setTimeout: (ms, value) => this.sleep(ms).then(() => value) };
  }

  /** `file` is relative to the checkout. */
  load(file: string) {
    if (file in this.standIns) return this.standIns[file];
    if (!file.endsWith(".ts")) return remembered(packages, file, () => jest.requireActual(file));
    const cache = file.startsWith("model/") ? pureModules : this.modules;
    if (cache.has(file)) return cache.get(file).exports;
    const module = { exports: {} };
    cache.set(file, module);
    remembered(compiled, file, () => compile(file))(
      module,
      module.exports,
      Object.assign((name: string) => this.load(resolve(file, name)), { resolve: (name: string) => name }),
      path.join(ROOT, file),
      ...Object.values(SHARED_GLOBALS),
      ...OWN_GLOBALS.map((name) => this.globals[name]),
    );
    module.exports = SHORTCUTS[file]?.(module.exports) ?? module.exports;
    return module.exports;
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.startTimer(resolve, ms, false));
  }

  /** None of its timers fires any more. */
  end() {
    this.isAlive = false;
    clock.cancel(({ owner }) => owner === this);
  }

  private startTimer(fire: () => void, ms: number, repeats: boolean) {
    let timer;
    const start = () => {
      if (!this.isAlive) return;
      timer = clock.after(ms ?? 0, this, () => {
        if (repeats) start();
        fire();
      });
    };
    start();
    const handle = { cancel: () => clock.cancel((each) => each === timer), unref: () => handle };
    return handle;
  }
}
