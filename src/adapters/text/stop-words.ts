const ENGLISH = `a about am an and any are as at be been being but by can could did do does doing for from had has have
  he her hers him his how i if in into is it its me my of on or our ours please shall she should so than that
  the their theirs them then there these they this those to was we were what when where which who whom whose why will
  with would you your yours`;

const RUSSIAN = `а бы был была были было быть в вам вас ваш ваша ваши во вы где да для его ее ей если есть же за зачем и из
  или им их к как какая какие каким какое какой ко когда кто ли меня мне могу мое моего моей может можно мои мой мою моя
  мы на нам нас наш наша наши не ни но ну о об он она они оно от по пожалуйста почему при с сколько со так там те тебе тебя
  то тот ты у чем что чтобы эта эти это этот я`;

const CHINESE = `的 了 是 在 和 与 或 吗 呢 吧 啊 呀 我 你 您 他 她 它 们 这 那 有 要 想 能 会 请 把 被 就 都 也 个 么 我们 你们 他们
  我的 你的 什么 怎么 怎样 怎么样 如何 为什么 哪里 哪些 是否 可以 请问 这个 那个 一下 多少`;

/** Words that shape a question, and say nothing of its subject. */
export const STOP_WORDS: ReadonlySet<string> = new Set(`${ENGLISH} ${RUSSIAN} ${CHINESE}`.split(/\s+/));
