"""Hand work to three workers that share one mailbox, and gather the answers."""

import multiprocessing

from agentmail import Aborted, Agent


def work():
    worker = Agent("counter")
    try:
        while True:
            with worker.claim(timeout=None) as job:  # if this process dies here, another gets the job
                if job.payload is None:
                    return
                worker.reply(job, len(job.payload.split()), key=job.id)  # a job done twice is answered once
    except Aborted:
        return


if __name__ == "__main__":
    boss = Agent("boss")
    texts = ["one", "two words", "three more words", "and now four words", "here are five of them"]
    jobs = {boss.send("counter", text, create=True): text for text in texts}
    workers = [multiprocessing.Process(target=work) for _ in range(3)]
    for process in workers:
        process.start()

    answers = {}
    while len(answers) < len(jobs):
        answer = boss.receive(timeout=None)
        answers[answer.reply_to] = answer.payload
    for job, text in jobs.items():
        print(answers[job], text)

    for _ in workers:
        boss.send("counter", None)  # one each, to go home
    for process in workers:
        process.join()
