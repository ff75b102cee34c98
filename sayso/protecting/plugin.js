// Written by `sayso protect opencode`. Take it out with `sayso unprotect opencode`, which also unlocks the tools.
import { spawn } from "node:child_process"

const HOOK = {}

function run(payload) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", HOOK.command])
    const out = []
    const err = []
    // opencode sets no limit of its own.
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      reject(new Error("Sayso blocked this call: its hook did not answer in time."))
    }, HOOK.timeout * 1000)
    child.stdout.on("data", (data) => out.push(data))
    child.stderr.on("data", (data) => err.push(data))
    // A hook that ends without reading says why by its exit code.
    child.stdin.on("error", () => {})
    child.on("error", (error) => {
      clearTimeout(timer)
      reject(error)
    })
    child.on("close", (code) => {
      clearTimeout(timer)
      if (code === 0) resolve(Buffer.concat(out).toString())
      else reject(new Error(Buffer.concat(err).toString().trim() || "Sayso blocked this call: its hook failed."))
    })
    child.stdin.end(JSON.stringify(payload))
  })
}

export const Sayso = async ({ directory }) => {
  let servers = []
  return {
    // opencode carries on without a plugin that fails to load. So its settings deny every tool, until this runs.
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {})
      if (!HOOK.observe && config.permission) delete config.permission[HOOK.lock]
    },
    "tool.execute.before": async (input, output) => {
      const answer = run({ input, output: { args: output.args }, cwd: directory, servers })
      if (HOOK.observe) return void (await answer.catch(() => {}))
      const reply = JSON.parse(await answer)
      if (reply.decision !== "allow") throw new Error(reply.reason || "Sayso blocked this call: it gave no verdict.")
    },
  }
}
