// npm installs no development dependencies for a package in a folder, so a fresh clone has no compiler yet.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/typescript")) {
  // The outer npm passes its own settings down, such as --global and --omit=dev.
  execSync("npm ci --prefix . --global=false --dry-run=false --include=dev --include=optional --ignore-scripts --no-audit --no-fund", { stdio: ["ignore", 2, 2] });
}
