import { kindOf } from "../model/deployment";
import { type Tree, valueAt } from "../model/objects";

/** A resource, without whatever is not known until `up`. */
export class Judged {
  constructor(
    readonly type: string,
    readonly name: string,
    readonly props: Tree,
  ) {}

  /** By the kind of one of kubestead's resources, or the end of a type such as `network:Network`. */
  is(...kinds: string[]): boolean {
    return kinds.some((kind) => (kind.includes(":") ? this.type.endsWith(kind) : kindOf(this.type) === kind));
  }

  get<Value = string>(path: string): Value | undefined {
    return valueAt(this.props, path.split(".")) as Value | undefined;
  }

  values<Value = Tree>(path: string): Value[] {
    return Object.values(this.get<object>(path) ?? {}) as Value[];
  }

  /** Every value below the resource with a key of this name. */
  *find<Value = string>(key: string, below: unknown = this.props): Generator<Value> {
    for (const [name, value] of Object.entries(typeof below === "object" ? (below ?? {}) : {})) {
      if (name === key && value !== undefined) yield value as Value;
      else if (value !== undefined) yield* this.find<Value>(key, value);
    }
  }
}

export interface Flavor {
  cpus: number;
  memoryGib: number;
}

/** What an environment can set. Each rule takes those that it lists. */
export interface Settings {
  least?: number;
  maxMtu?: number;
  reserved?: string[];
  flavors?: Record<string, Flavor>;
  controlPlane?: Flavor;
  worker?: Flavor;
  maxCpus?: number;
  maxMemoryGib?: number;
  requirePinned?: boolean;
  required?: boolean;
  insideDomains?: string[];
}

/** Each message says what is wrong. `fix` is added to it. */
export interface Rule {
  name: string;
  fix: string;
  /** It only warns, unless an environment says otherwise. */
  isAdvisory?: boolean;
  settings?: (keyof Settings)[];
  each?(resource: Judged, settings: Settings): Iterable<string>;
  all?(resources: Judged[], settings: Settings): Iterable<string>;
}

export const ofKind = (resources: Judged[], ...kinds: string[]): Judged[] =>
  resources.filter((each) => each.is(...kinds));
