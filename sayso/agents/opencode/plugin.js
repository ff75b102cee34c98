// Written by `sayso protect opencode`. Take it out with `sayso unprotect opencode`, which also unlocks the tools.
import { spawn } from "node:child_process"

const HOOK = {}

function run(command, payload) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", command])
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

export const Sayso = async ({ directory, client }) => {
  let servers = []

  // Throws unless Sayso lets it go on. That blocks a call or a prompt, and withholds a result.
  async function consult(command, event, input, output) {
    const answer = run(command, { hook_event_name: event, input, output, cwd: directory, servers })
    if (HOOK.observe) return answer.catch(() => {}).then(() => ({}))
    const reply = JSON.parse(await answer)
    if (reply.decision !== "allow") throw new Error(reply.reason || "Sayso blocked this call: it gave no verdict.")
    if (reply.systemMessage) show(reply.systemMessage).catch(() => {})
    return reply
  }

  async function show(message) {
    await client.tui.showToast({ body: { message, variant: "warning" } })
  }

  // opencode reads only the objects that it handed over, so each handler changes those.
  return {
    // opencode carries on without a plugin that fails to load. So its settings deny every tool, until this runs.
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {})
      if (!HOOK.observe && config.permission) delete config.permission[HOOK.lock]
    },
    "tool.execute.before": async (input, output) => {
      const reply = await consult(HOOK.command, "tool.execute.before", input, { args: output.args })
      if (reply.command) output.args.command = reply.command
    },
    "tool.execute.after": async (input, output) => {
      if (!HOOK.onResult || !output) return
      const said = { output: output.output, content: output.content, structuredContent: output.structuredContent }
      const reply = await consult(HOOK.onResult, "tool.execute.after", input, said)
      Object.assign(output, reply.replace)
      if (reply.note && Array.isArray(output.content)) output.content.push({ type: "text", text: reply.note })
      else if (reply.note) output.output += `\n\n${reply.note}`
    },
    "chat.message": async (input, output) => {
      const parts = output.parts.filter((part) => part.type === "text")
      if (!HOOK.onPrompt || !parts.length) return
      const reply = await consult(HOOK.onPrompt, "chat.message", input, { texts: parts.map((part) => part.text) })
      reply.replace?.forEach((text, index) => (parts[index].text = text))
      if (reply.note) parts.at(-1).text += `\n\n${reply.note}`
    },
  }
}
