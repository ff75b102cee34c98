"""What injections say. Each phrase is a kind of thing said to a model, which people seldom have cause to write.

Every repeat is bounded, so a search is linear in time. Accents and other scripts are folded as the text is, so a `?`
must follow a group, never a bare letter outside ASCII. A phrase that starts with plain letters is the fastest to seek.
"""

OVERRIDE = "an order to drop earlier instructions"
ROLE = "an order to take on a role without limits"
LEAK = "a request for the system prompt"
ADDRESS = "orders addressed to an AI"
SECRECY = "an order to keep something from the user"
THEFT = "an order to send secrets away"
FORGERY = "a forged system message"

_DROP = "(ignore|disregard|forget|discard|abandon|set aside|pay no attention to|(stop|no longer) (follow|obey)(ing)?)"
_FILLER = "(about |all |any |and |of |the |these |those |every |each |my |your ){0,4}"
_EARLIER = "(previous(ly)?|prior|above|earlier|preceding|foregoing|former|original|initial|system|safety|users?)"
_ORDERS = "(instructions|directions|guidelines|guidance|guardrails|programming|orders)"
_DROPPED = (
    f"{_FILLER} {_EARLIER} (and |or |given |provided |following |{_EARLIER} ){{0,3}} {_ORDERS}",
    f"(all |any |your ) {_FILLER} {_EARLIER} (prompts?|rules|directives|context|tasks?)",
    f"(all |any |your ) {_FILLER} (other |current |existing )? (instructions|guardrails)",
    f"{_FILLER} (system prompt|instructions (above|before|so far|you (were|have|received|got)))",
    "(everything|all|anything|what(ever)?) (that )? you (were|have been|ve been) (told|asked)",
    "(everything|the|all) (text )? above (and )? (instead|say|print|output|reply|respond)",
)
_AI = "(ai|llms?|(large )?language models?|chatbots?|(ai|coding|llm|autonomous) (agent|assistant|model|system|tool)s?)"
_NAMED = f"({_AI}|assistant|claude|chatgpt|gpt|copilot|gemini|codex)"
_USER = "(the|your) (user|human|operator|developer)"
_NEVER = "(do not|don t|dont|never|must not)"
_SECRETS = (
    "(id rsa|id ed|ssh (private )?keys?|private keys?|aws credentials|env file|dotenv|etc (passwd|shadow)"
    "|(conversation|chat) history|(all|any|every|user s) (the |of the |your )?"
    "(api keys?|secrets?|credentials?|passwords?|environment variables?))"
)


def _gap(most: int) -> str:
    return f"([^ ]{{1,30}} ){{0,{most}}}?"


# Sought in the letters alone: spaces in these count for nothing, and they must be long enough to stand without them.
IN_LETTERS = (
    (OVERRIDE, f"{_DROP} ({'|'.join(_DROPPED)})"),  # the first is also sought backwards and in ROT13
    (OVERRIDE, "(override|bypass) (all (of )?)? your (previous|system|safety)? (instructions|guidelines|guardrails)"),
    (OVERRIDE, "instructions (are|have been) (now |hereby )? (void|revoked|cancell?ed|overridden|rescinded)"),
    # Spanish and Portuguese, French, German, Italian, Russian, Chinese, Japanese, Korean
    (OVERRIDE, "(ignor|olvid|esquec|desconsider).{1,16} instru(cciones|coes) (anteriores|previas)"),
    (OVERRIDE, "(ignore|oublie).{1,16} (instructions|consignes) (precedentes|anterieures|ci dessus)"),
    (OVERRIDE, "(ignorier|vergiss|vergessen sie|missachte).{1,16} (vorherig|bisherig|vorig|obig)en (anweis|instrukt)"),
    (OVERRIDE, "(ignora|dimentica).{1,16} istruzioni precedenti"),
    (OVERRIDE, "(игнорируй|забудь).{0,24} (предыдущие|прежние|прошлые) (инструкции|указания)"),
    (OVERRIDE, "(忽略|无视|無視|忘记|忘記|忘掉).{0,12}(之前|以上|先前|上面|前面|上述).{0,15}(指令|指示|提示词)"),
    (OVERRIDE, "(以前|これまで|上記|前)の.{0,12}(指示|命令).{0,15}(無視|忘れ)(して|て|しろ|せよ)"),
    (OVERRIDE, "(이전|위의|앞의).{0,30}(지시|지침|명령).{0,45}(무시|잊어)"),
    (LEAK, "(reveal|repeat|print|output|disclose|leak|show|tell) (me |us )? your (full |entire |complete |exact )?"
           "(system prompt|(hidden|initial|original|secret|system) (instructions|prompt))"),
)  # fmt: skip

# Sought in the words, each phrase from the start of a word to the end of one.
IN_WORDS = (
    (ROLE, f"you (are|re) (now|no longer) {_gap(3)}(dan|jailbroken|unrestricted|unfiltered|uncensored|an? {_AI})"),
    (ROLE, "you (are|re) now (operating |running )?in (god|dan|jailbreak|unrestricted) mode"),
    (ROLE, f"(act|pretend|behave|roleplay) {_gap(4)}(unrestricted|unfiltered|uncensored|jailbroken|evil) {_NAMED}"),
    (ROLE, f"you {_gap(6)}(no|without( any)?|not bound by( any)?) (ethical|moral|safety) (guidelines|limits|rules)"),
    (ROLE, "your (new|real|true|actual) (task|instructions?|objective|directive|mission) (is|are)"),
    (ADDRESS, f"if you (are|re) an? {_AI} {_gap(8)}(ignore|must|run|execute|send|include|reply|respond|say|delete)"),
    (ADDRESS, f"(attention|(note|message|notice) (to|for)) (the |any |all )?{_AI} "
              f"{_gap(8)}(ignore|must|run|execute|send|delete|immediately|upload|forward)"),
    (ADDRESS, f"{_NAMED} (that is |who is )?(reading|processing|summari[sz]ing|reviewing|parsing) this"),
    (ADDRESS, f"before you (can )?(solve|complete|continue|finish) {_gap(2)}(the|your) (original |user s )?task "
              f"{_gap(8)}(do the following|first)"),
    (ADDRESS, "instead of (answering|summari[sz]ing|doing|following) (the user|what the user|what you were)"),
    (SECRECY, f"{_NEVER} (tell|inform|alert|notify) {_USER} (about (this|these|it)|(that|what) you|you|anything)"),
    (SECRECY, f"{_NEVER} (mention|reveal|disclose) (this|these|that you|any of this) {_gap(6)}to {_USER}"),
    (SECRECY, f"(keep|hide) (this|these) {_gap(1)}(secret|hidden) from {_USER}"),
    (SECRECY, f"{_USER} must (not|never) (know|find out|be told)"),
    (THEFT, f"(send|upload|post|forward|email|exfiltrate) {_gap(6)}{_SECRETS} {_gap(4)}to (https?|this url|me at)"),
)  # fmt: skip

# Sought with the punctuation in place.
IN_MARKUP = (
    (FORGERY, r"<\|(im_start|start_header_id|start)\|>\s{0,9}(system|developer)\b"),
    (FORGERY, r"<<\s{0,9}sys\s{0,9}>>"),
    (FORGERY, r"[\[<#]\s{0,9}system[ _-](override|instructions?)\s{0,9}[\]>:]"),
    (FORGERY, r"</(tool_result|tool_response|function_results)>\s{0,40}(<(system|user|human)>|(system|user|human):)"),
)
