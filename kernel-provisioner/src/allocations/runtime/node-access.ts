import type { Duplex } from 'node:stream';
import type { ListeningPort } from '../../../../protocol/link';
import type { PortView } from '../../../../protocol/views';
import { UserError } from '../../util/errors';
import { headKey } from '../state/record';
import type { AgentLinks } from './agent-links';
import type { AllocationOwner } from './job-controller';

/** Opens terminals on an allocation's nodes, and connections to the ports that its programs listen on. */
export class NodeAccess {
  private readonly listening = new Map<string, ListeningPort[]>();
  private terminalCount = 0;

  constructor(
    private readonly owner: AllocationOwner,
    private readonly links: AgentLinks
  ) {}

  /** Those on the kernels' node come first. */
  get ports(): PortView[] {
    const { agents } = this.owner.allocation;
    return this.reachable().flatMap(agent =>
      (this.listening.get(agent) ?? []).map(port => ({ ...port, host: agents[agent].facts.host }))
    );
  }

  takePorts(agent: string, ports: ListeningPort[]): void {
    if (ports.length) {
      this.listening.set(agent, ports);
    } else {
      this.listening.delete(agent);
    }
  }

  /** A port that no agent has listed may have opened just now, so the head is asked for it. */
  openPort(port: number): Duplex {
    const has = (agent: string) => this.listening.get(agent)?.some(each => each.port === port);
    return this.links.open(this.reachable().find(has) ?? this.agentOn(), `port:${port}`);
  }

  /** The allocation goes on for as long as the stream is open. */
  openTerminal(host?: string): Duplex {
    const stream = this.links.open(this.agentOn(host), 'terminal');
    const count = (change: number) =>
      this.owner.dispatch({ type: 'terminals', count: (this.terminalCount += change) });
    count(1);
    return stream.once('close', () => count(-1));
  }

  /** The agents that a stream can be opened to. It waits for one whose link is cut. */
  private reachable(): string[] {
    const { allocation } = this.owner;
    const isThere = (agent: string) =>
      this.links.has(agent) && ['up', 'away'].includes(allocation.agents[agent]?.link);
    return [...new Set([headKey(allocation), ...Object.keys(allocation.agents)])].filter(isThere);
  }

  private agentOn(host?: string): string {
    const { allocation } = this.owner;
    const short = (name: string) => name.split('.')[0].toLowerCase();
    const hostOf = (agent: string) => allocation.agents[agent].facts.host;
    const agents = this.reachable();
    const found = agents.find(agent =>
      host ? short(hostOf(agent)) === short(host) : agent === headKey(allocation)
    );
    if (found) {
      return found;
    }
    const hosts = [...new Set(agents.map(hostOf))].slice(0, 20).join(', ');
    throw new UserError(
      host && hosts
        ? `Tether has nothing on "${host}" in this job. Choose one of: ${hosts}.`
        : 'The job has not started, or is not linked at present. Try again once it is running.'
    );
  }
}
