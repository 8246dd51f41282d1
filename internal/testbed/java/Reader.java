import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** Answers each line of JSON on stdin with one on stdout. reader.go defines both. */
final class Reader {
  record TableRef(String catalog, String namespace, String name, long snapshot) {}

  record Request(String op, TableRef table, List<Queries.Equal> filter, List<String> columns) {
    Request {
      filter = filter == null ? List.of() : filter;
      columns = columns == null ? List.of() : columns;
    }
  }

  record Response<T>(T result, boolean noTable, String error) {
    static <T> Response<T> of(T result) {
      return new Response<>(result, false, null);
    }
  }

  private final Configuration hadoop = new Configuration(false);

  private Reader() {
    // The default file system looks for a checksum file beside every file.
    hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName());
  }

  public static void main(String[] args) throws IOException {
    PrintStream out = System.out;
    System.setOut(System.err);
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var json = new ObjectMapper();
    var reader = new Reader();
    out.println("{}");
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      out.write(json.writeValueAsBytes(reader.respond(json.readValue(line, Request.class))));
      out.println();
    }
  }

  private Response<?> respond(Request request) {
    try {
      return answer(request);
    } catch (NoSuchTableException e) {
      return new Response<>(null, true, null);
    } catch (IOException | RuntimeException e) {
      var trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      // The writer may have made the file, but not yet the catalog's tables.
      boolean noCatalog = trace.toString().contains("no such table: iceberg_tables");
      return new Response<>(null, noCatalog, trace.toString());
    }
  }

  private Response<?> answer(Request request) throws IOException {
    TableRef ref = request.table();
    try (var catalog = new JdbcCatalog(properties -> new HadoopFileIO(hadoop), null, false)) {
      catalog.initialize("berglift", catalogProperties(Path.of(ref.catalog()).toAbsolutePath()));
      var table = catalog.loadTable(TableIdentifier.of(Namespace.of(ref.namespace()), ref.name()));
      var queries = new Queries(table, ref.snapshot());
      return switch (request.op()) {
        case "rows" -> Response.of(queries.rows(request.filter()));
        case "totals" -> Response.of(queries.totals(request.columns()));
        case "snapshots" -> Response.of(queries.snapshots());
        case "files" -> Response.of(queries.files());
        case "info" -> Response.of(queries.info());
        default -> throw new IllegalArgumentException("unknown request " + request.op());
      };
    }
  }

  private static Map<String, String> catalogProperties(Path file) {
    return Map.of(
        "uri", "jdbc:sqlite:" + file.toUri(),
        // Required, though only writers use it.
        "warehouse", file.getParent().toUri().toString(),
        // Read-only, so that looking never checkpoints or migrates the catalog.
        "jdbc.open_mode", "1",
        "jdbc.busy_timeout", "30000");
  }
}
