"""One team across machines: the mailman's thread that carries mail over NATS JetStream.

The streams, with their subjects after `agentmail.TEAM.`:

- `agentmail-mail-TEAM`: `mail.TO.FROM`; mail, until its host has stored it.
- `agentmail-receipts-TEAM`: `receipts.TO.FROM`; what became of mail, for up to 7 days.
- `agentmail-hosts-TEAM`: `hosts.HOST`; each host's latest list of agents, for 7 days.

For 1,000 hosts these limits are reckoned from the design, and not measured:

- server state: 1,000 connections, 4,000 subscriptions, three streams and no consumers.
- idle requests: three for each host every 5 s: 600 a second.
- presence: each host's list goes to every host. Past 50 hosts the interval grows, to hold the team to 10 lists a
  second: 10,000 deliveries a second, or 2 MB/s with five agents a host.
- noticing a vanished host: three intervals: 5 minutes.
- status changes: each costs 1,000 deliveries and a small file on each host, at most four a second from one host. This
  is the first limit: split a team whose agents change status more than about 50 times a second in all.
- joining: one round trip for each host seen in the last 7 days: 20 s at 20 ms.
- one host's intake: one parcel for every three round trips: at 20 ms, 16 parcels a second, each from one sender's host.
- `@all`: one copy for each agent, in a parcel for each host.
- hosts that never return: their mail stays. Remove it with `nats stream purge agentmail-mail-TEAM --subject
  'agentmail.TEAM.mail.HOST.>'`.
"""
