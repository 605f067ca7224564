import type { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';
import type { Question } from '../../../protocol/views';

interface Props {
  host: string;
  question: Question;
  reply: (answer: string | null) => void;
  trans: TranslationBundle;
}

/** The form for one of ssh's questions, such as for a password. */
export function QuestionForm({ host, question, reply, trans }: Props): React.ReactElement {
  const { kind, context, prompt } = question;
  const input = React.useRef<HTMLInputElement>(null);
  const submit = (event: React.FormEvent) => {
    event.preventDefault();
    reply(kind === 'secret' ? input.current!.value : 'yes');
  };
  return (
    <form onSubmit={submit}>
      <h2 id="jp-tether-question-title">{trans.__('Log In to %1', host)}</h2>
      {context && <pre>{context}</pre>}
      <label>
        <pre>{prompt.trim()}</pre>
        {kind === 'secret' && (
          <input ref={input} className="jp-tether-input" type="password" autoComplete="off" />
        )}
      </label>
      <footer>
        <button type="button" className="jp-mod-styled jp-mod-reject" onClick={() => reply(null)}>
          {trans.__('Cancel')}
        </button>
        {kind !== 'notice' && (
          <button type="submit" className="jp-mod-styled jp-mod-accept">
            {kind === 'secret' ? trans.__('Log In') : trans.__('Yes')}
          </button>
        )}
      </footer>
    </form>
  );
}
