import { showErrorMessage } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import { filterIcon, HTMLSelect, InputGroup } from '@jupyterlab/ui-components';
import * as React from 'react';
import { ALL_SOURCES, type LogModel } from '../../models/log-model';
import type { Level, LogMatch } from '../../../protocol/views';
import { sourceLabel } from '../../common/labels';
import { LogMatches } from './log-matches';
import { LogBlocks } from './log-rows';
import { useLogScroll } from './use-log-scroll';
import { Hint, Link } from '../../components/elements';

interface Props {
  log: LogModel;
  trans: TranslationBundle;
}

function Controls({ log, trans }: Props): React.ReactElement {
  // The panel draws a moment after its model changes, which would move the caret.
  const [text, setText] = React.useState(log.filter.text);
  React.useEffect(() => setText(log.filter.text), [log.filter]);
  // There may be a thousand.
  const options = React.useMemo(
    () =>
      log.sources.map(source => (
        <option key={source} value={source}>
          {sourceLabel(trans, source)}
        </option>
      )),
    [log.sources, trans]
  );
  return (
    <div className="jp-tether-log-controls">
      <HTMLSelect
        aria-label={trans.__('Log source')}
        value={log.source}
        onChange={event => log.show(event.target.value)}
      >
        {options}
        <option value={ALL_SOURCES}>{trans.__('All logs')}</option>
      </HTMLSelect>
      <HTMLSelect
        aria-label={trans.__('Log level')}
        value={log.filter.level}
        onChange={event => log.narrow({ level: event.target.value as Level })}
      >
        <option value="debug">{trans.__('Every level')}</option>
        <option value="info">{trans.__('Info and up')}</option>
        <option value="warning">{trans.__('Warnings and up')}</option>
        <option value="error">{trans.__('Errors')}</option>
      </HTMLSelect>
      <InputGroup
        type="text"
        rightIcon={filterIcon}
        aria-label={trans.__('Filter the log')}
        placeholder={log.source === ALL_SOURCES ? trans.__('Search') : trans.__('Filter')}
        value={text}
        onChange={({ target: { value } }) => {
          setText(value);
          log.narrow({ text: value });
        }}
      />
    </div>
  );
}

function Lines({ log, trans }: Props): React.ReactElement {
  const { tail, filter, problem } = log;
  const rows = React.useMemo(() => log.rows, [tail.lines, filter]);
  const { scroller, content, onScroll } = useLogScroll(log);
  const isFiltered = filter.text !== '' || filter.level !== 'debug';
  return (
    <div
      className="jp-tether-log jp-RenderedText"
      ref={scroller}
      onScroll={onScroll}
      tabIndex={0}
      role="log"
      aria-live="off"
      aria-label={trans.__('Log')}
    >
      {tail.start > 0 && (
        <p className="jp-tether-hint jp-tether-actions">
          <Link onClick={() => void log.showEarlier()}>{trans.__('Show earlier lines')}</Link>
          <Link onClick={() => void log.showStart()}>{trans.__('Go to the first lines')}</Link>
        </p>
      )}
      {!rows.length && !problem && (
        <Hint>
          {isFiltered ? trans.__('No line matches.') : trans.__('Nothing has been logged yet.')}
        </Hint>
      )}
      <pre key={`${log.source}/${tail.marked}`} ref={content}>
        <LogBlocks rows={rows} marked={tail.marked} trans={trans} />
      </pre>
      {problem && <Hint>{problem}</Hint>}
      {isFiltered && (
        <Hint>
          <Link onClick={() => log.show(ALL_SOURCES)}>{trans.__('Search all logs')}</Link>
        </Hint>
      )}
      {!log.following && (
        <p className="jp-tether-hint jp-tether-actions">
          <Link onClick={() => void log.showLater()}>{trans.__('Show later lines')}</Link>
          <Link onClick={() => log.follow(true)}>{trans.__('Go to the newest lines')}</Link>
        </p>
      )}
    </div>
  );
}

/** The panel's log view, with its choice of source and its filter. */
export function Logs(props: Props): React.ReactElement {
  const { log, trans } = props;
  if (!log.sources.length) {
    return <Hint>{trans.__("A kernel's logs appear here.")}</Hint>;
  }
  const open = (match: LogMatch) =>
    void log
      .showMatch(match)
      .catch((error: Error) => showErrorMessage(trans.__('The log cannot be read'), error));
  return (
    <>
      <Controls {...props} />
      {log.source === ALL_SOURCES ? (
        <LogMatches found={log.found} trans={trans} open={open} />
      ) : (
        <Lines {...props} />
      )}
    </>
  );
}
