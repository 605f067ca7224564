/** Tells a program's text from its output: a script that mentions an error has not had it. */
import { isFrame } from '../../../protocol/log-lines';

/** Where a whole script is printed: its first line, and the line that follows it. */
const BLOCKS: [RegExp, RegExp][] = [
  [/^# LSBATCH: User input/, /^(-{20}|\(\.\.\. more|TERM_|Exited with|Successfully completed)/],
  [/^Log ?Type: ?(launch_container\.sh|directory\.info)/, /^(End of )?Log ?Type:/],
  [
    /[Ss]ubmitted script:$|Submitting the following call|Job script:$/,
    /^(\[?[A-Z] ?\d|\d{2,4}[-/]\d\d)/
  ]
];
const ANY_BLOCK = new RegExp(BLOCKS.map(([start]) => start.source).join('|'));
/** In case its end never comes. */
const LONGEST_BLOCK = 2000;

const COMMAND =
  /^(\++ |\$ |>>> |\[\S+@\S+ [^\]]*\][$#] |(export|echo|if|elif|trap|grep|exec|try:|except|raise) )|(\|\||&&|;)[ {(]*(echo|grep) |\| *(awk|sed|grep) /;
/** What a JVM writes as it dies looks like a comment. */
const COMMENT = /^#(?! (There is insuff|Native memory|Cannot create|java\.lang|A fatal error))/;
/** A test's name may be that of an error. */
const TEST_RESULT =
  /^(PASSED|XFAIL|SKIPPED) |::\S.{0,200} (PASSED|XFAIL|SKIPPED)\b| \.\.\. ok$|^\S+::test\S+$/;
const NOTICE = /^[*#=!| ]{2,80}(NOTICE|NOTE|REMINDER|MAINTENANCE)\b|^\* .* \*$/;
/** A site's banner may say what to do about an error. */
const ADVICE = /^[*#=!| -]{0,80}((If|When|Should) your? |(Seeing|Getting|Hitting) .{1,200}\?)/;
/** As pandas prints it. */
const TABLE_ROW = /^\d{1,9} {2}.*\S {2,40}-?[\d.]{1,20}$/;
const NOT_OUTPUT = [COMMAND, COMMENT, TEST_RESULT, NOTICE, ADVICE, TABLE_ROW];
/** IPython's heading counts as one, since it names the exception without its message. */
const NOTEBOOK_FRAME =
  /^(Cell In ?\[|File \S+:\d+|<ipython-input|\S+\.py in \S+\(|\w+ +Traceback \(most)/;
/** Python follows a warning with the line that raised it. */
const WARNING = /\.py:\d+: \w*Warning: /;
const NOTEBOOK_SOURCE = /^(-*> *| +)\d+( |$)|^\s+\(\.\.\.\)/;

/**
 * Recognises the lines of a log that only quote code or advice. It must be shown every line, in
 * order.
 */
export class QuotedCodeFilter {
  private block: { end: RegExp; left: number } | undefined;
  /** The indent of the Python frame whose source may follow. */
  private frameIndent = Infinity;
  private isInNotebookTrace = false;
  private isAfterWarning = false;

  /** Whether the line is a frame of a trace, or the source that it quotes. */
  isTrace(line: string, indent: number): boolean {
    const isWarned = this.isAfterWarning && indent === 2;
    this.isAfterWarning = WARNING.test(line);
    if (isFrame(line)) {
      this.frameIndent = line.startsWith('File', indent) ? indent : Infinity;
      return true;
    }
    if (
      isWarned ||
      indent > this.frameIndent ||
      (this.isInNotebookTrace && NOTEBOOK_SOURCE.test(line))
    ) {
      return true;
    }
    this.frameIndent = Infinity;
    return (this.isInNotebookTrace = NOTEBOOK_FRAME.test(line));
  }

  isScript(text: string): boolean {
    if (this.block && this.block.left-- > 0 && !this.block.end.test(text)) {
      return true;
    }
    const end = ANY_BLOCK.test(text) && BLOCKS.find(([start]) => start.test(text))?.[1];
    this.block = end ? { end, left: LONGEST_BLOCK } : undefined;
    return NOT_OUTPUT.some(pattern => pattern.test(text));
  }
}
