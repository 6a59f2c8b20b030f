import { isHeatStack } from "../../model/magnum/drivers";
import type { Session } from "./session";

export interface Stack {
  id: string;
  stack_name: string;
  stack_status: string;
  stack_status_reason: string;
}

interface StackResource {
  resource_name: string;
  resource_type: string;
  resource_status: string;
  resource_status_reason: string;
  physical_resource_id: string;
}

const pathOf = ({ stack_name, id }: Stack): string => `/stacks/${stack_name}/${id}`;

export class Heat {
  constructor(private readonly session: Session) {}

  /** Undefined also on a cloud without Heat, and for what another Magnum driver calls a stack id. */
  async stack(id: string | null): Promise<Stack | undefined> {
    if (!isHeatStack(id) || (await this.session.urlOf("Heat")) === undefined) return undefined;
    const found = await this.session.call<{ stacks: Stack[] }>("Heat", `/stacks?id=${encodeURIComponent(id)}`);
    return found.stacks.find((stack) => stack.id === id);
  }

  async resources(stack: Stack): Promise<StackResource[]> {
    const path = `${pathOf(stack)}/resources?nested_depth=2`;
    return (await this.session.call<{ resources: StackResource[] }>("Heat", path)).resources;
  }

  async act(stack: Stack, action: "suspend" | "resume"): Promise<void> {
    const repeat = async (): Promise<boolean> => (await this.stack(stack.id))?.stack_status !== stack.stack_status;
    await this.session.call("Heat", `${pathOf(stack)}/actions`, { method: "POST", body: { [action]: null }, repeat });
  }
}
