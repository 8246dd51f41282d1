package testbed_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berglift/berglift/internal/testbed"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closeAfter(t *testing.T, c io.Closer) {
	t.Cleanup(func() { check(t, c.Close()) })
}

// psql runs statements with the server's own client, and returns their output.
func psql(t *testing.T, pg *testbed.Postgres, sql string) string {
	t.Helper()
	out, err := exec.Command(pg.Bin("psql"), "-XAtq", "-c", sql, pg.URL("postgres")).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", sql, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestEveryInstalledPostgresDecodesOverTLS(t *testing.T) {
	for _, major := range testbed.PostgresMajors() {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			pg, err := testbed.StartPostgres(testbed.PostgresOptions{Major: major, TLS: true})
			check(t, err)
			closeAfter(t, pg)
			got := psql(t, pg, `SELECT current_setting('server_version_num')::int / 10000, ssl
				FROM pg_stat_ssl, pg_create_logical_replication_slot('s', 'pgoutput') WHERE pid = pg_backend_pid()`)
			if want := fmt.Sprintf("%d|t", major); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestPostgresKeepsRolesAndSettingsAcrossRestarts(t *testing.T) {
	pg, err := testbed.StartPostgres(testbed.PostgresOptions{Settings: map[string]string{"cluster_name": "it's mine"}})
	check(t, err)
	closeAfter(t, pg)
	psql(t, pg, "CREATE ROLE app LOGIN PASSWORD 'right'")
	login := func(password string) error {
		conn, err := pgx.Connect(t.Context(), "postgres://app:"+password+"@"+pg.Addr()+"/postgres")
		if err != nil {
			return err
		}
		return conn.Close(t.Context())
	}

	for _, mode := range []string{"immediate", "fast"} {
		check(t, pg.Stop(mode))
		if login("right") == nil {
			t.Fatalf("logged in after a %s stop", mode)
		}
		check(t, pg.Start())
		check(t, login("right"))
	}
	if login("wrong") == nil {
		t.Error("logged in with a wrong password")
	}
	if got := psql(t, pg, "SHOW cluster_name"); got != "it's mine" {
		t.Errorf("cluster_name is %q", got)
	}
}

func TestMissingToolNamesItsMakeTarget(t *testing.T) {
	t.Setenv("BERGLIFT_TOOLS", t.TempDir())
	_, err := testbed.StartPostgres(testbed.PostgresOptions{})
	if err == nil || !strings.Contains(err.Error(), "make tools-postgres") {
		t.Errorf("got %v", err)
	}
}

func TestPostgresDiesWithItsParent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	const asParent = "TESTBED_AS_PARENT"
	if os.Getenv(asParent) != "" {
		pg, err := testbed.StartPostgres(testbed.PostgresOptions{})
		check(t, err)
		fmt.Println(pg.Addr(), pg.LogFile())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1")
	_, err := parent.StdinPipe()
	check(t, err)
	stdout, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	addr, log, _ := strings.Cut(strings.TrimSpace(line), " ")
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	defer conn.Close()
	defer os.RemoveAll(filepath.Dir(log))

	check(t, parent.Process.Kill())
	_ = parent.Wait()
	check(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	if _, err := io.ReadAll(conn); os.IsTimeout(err) {
		t.Error("the server outlived its parent")
	}
}
