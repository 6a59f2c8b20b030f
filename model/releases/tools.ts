// Where upstream publishes the tools that a kit holds, and that make a bundle.
import { type Sources, TOOL_SOURCES } from "../config/sources";

const HELM_VERSION = "4.2.0";

export type Architecture = "amd64" | "arm64";

export interface ToolArchive {
  url: string;
  /** A file with its SHA-256 on a line that ends in its name. Pulumi's plugins publish none that Pulumi itself checks. */
  checksumsUrl?: string;
}

const baseOf = (sources: Sources, tool: keyof typeof TOOL_SOURCES): string =>
  (sources[tool] ?? TOOL_SOURCES[tool]).replace(/\/+$/, "");

const asNodeSaysIt = (arch: Architecture): string => (arch === "amd64" ? "x64" : arch);

export function nodeArchive(sources: Sources, version: string, arch: Architecture): ToolArchive {
  const release = `${baseOf(sources, "node")}/v${version}`;
  return {
    url: `${release}/node-v${version}-linux-${asNodeSaysIt(arch)}.tar.gz`,
    checksumsUrl: `${release}/SHASUMS256.txt`,
  };
}

export function pulumiArchive(sources: Sources, version: string, arch: Architecture): ToolArchive {
  const release = `${baseOf(sources, "pulumi")}/v${version}`;
  return {
    url: `${release}/pulumi-v${version}-linux-${asNodeSaysIt(arch)}.tar.gz`,
    checksumsUrl: `${release}/pulumi-${version}-checksums.txt`,
  };
}

export function pluginArchive(sources: Sources, name: string, version: string, arch: Architecture): ToolArchive {
  const release = `${baseOf(sources, "plugins")}/pulumi-${name}/releases/download/v${version}`;
  return { url: `${release}/pulumi-resource-${name}-v${version}-linux-${arch}.tar.gz` };
}

export function helmArchive(sources: Sources, arch: Architecture): ToolArchive {
  const url = `${baseOf(sources, "helm")}/helm-v${HELM_VERSION}-linux-${arch}.tar.gz`;
  return { url, checksumsUrl: `${url}.sha256sum` };
}
