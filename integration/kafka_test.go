package integration

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/testbed"
	"github.com/berglift/berglift/lag"
)

// newGuardedPipeline logs in to Kafka as a user that has no ACLs yet.
func newGuardedPipeline(t *testing.T, db *database) *pipeline {
	guard := sharedKafka.get(t).Guard
	p := newPipeline(t, db, "--kafka", guard.SASLAddr, "--kafka-ca", guard.CA, "--kafka-sasl", "SCRAM-SHA-512",
		"--kafka-user", testbed.KafkaUser, "--kafka-prefix", "team_a.", "--name", strings.ReplaceAll(db.name, "_", "-"), "--log-level", "debug")
	p.Env = append(p.Env, "BERGLIFT_KAFKA_PASSWORD="+testbed.KafkaPassword)
	return p
}

// grantACLs runs check's commands for the findings that have the text.
func (p *pipeline) grantACLs(text string) {
	for _, f := range p.findings(1) {
		if strings.HasPrefix(f.Fix, "kafka-acls.sh") && strings.Contains(f.Message, text) {
			must(p.t, sharedKafka.get(p.t).ACLs(p.t.Context(), f.Fix))
		}
	}
}

func TestThePrintedACLsSufficeForAPipeline(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, oneTable)
	p := newGuardedPipeline(t, db)
	refused := p.run(2, "run", "--kafka-password", "mistyped").Output()
	requireContains(t, refused, "refused the credentials")
	requireContains(t, p.run(2, "run").Stderr, "User:lifter lacks Write on transactional-id team_a.")

	p.grantACLs("lacks")
	checked := p.run(0, "check").Stdout
	requireContains(t, checked, "kafka-acls.sh")
	p.start()
	p.requireReplicates()
	p.stop()
	db.awaitNoDaemon()
	requireContains(t, p.run(0, "teardown", "--execute").Stdout, "Delete Kafka topic team_a.")
	if all := refused + checked + p.Log() + p.run(0, "run", "--help").Output(); strings.Contains(all, testbed.KafkaPassword) || strings.Contains(all, "mistyped") {
		t.Errorf("a password is in:\n%s", all)
	}
}

func TestTooFewPartitionsBlockOnlyTheTablesWithout(t *testing.T) {
	t.Parallel()
	db, broker := newDatabaseWith(t, oneTable), sharedKafka.get(t)
	p := newGuardedPipeline(t, db)
	stem := "team_a." + strings.ReplaceAll(db.name, "_", "-")
	must(t, broker.Administer(func(admin *kadm.Client) error {
		_, err := admin.CreateTopics(t.Context(), 1, 1, nil, stem+".frames", stem+".marks")
		return err
	}))
	p.grantACLs("Write")
	p.start()
	p.wait()

	db.exec("CREATE TABLE second (id int PRIMARY KEY); INSERT INTO second VALUES (1)")
	p.requireBlocked("second", stem+".frames", "2 partitions")
	requireContains(t, p.findings(1).fix(t, change.Unmet, "too few partitions"), "--partitions 2")
	p.requireReplicates()
	must(t, broker.Administer(func(admin *kadm.Client) error {
		_, err := admin.UpdatePartitions(t.Context(), 2, stem+".frames")
		return err
	}))
	p.awaitState("second", lag.Streaming)

	db.exec("CREATE TABLE third (id int PRIMARY KEY); INSERT INTO third VALUES (1)")
	p.requireBlocked("third", "3 partitions")
	db.exec("INSERT INTO second VALUES (2); DROP TABLE second")
	p.awaitState("third", lag.Streaming)
	db.exec("INSERT INTO third VALUES (2)")
	p.wait()
	p.requireEqual("third")

	p.stop()
	db.awaitNoDaemon()
	requireContains(t, p.run(0, "teardown", "--execute").Stdout, "stay")
	db.exec("DELETE FROM t WHERE id = 2")
	p.start()
	p.requireReplicates()
}
