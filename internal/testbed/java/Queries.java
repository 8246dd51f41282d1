import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;

/** What can be asked of one table at one snapshot, where 0 means the head of main. */
final class Queries {
  record Equal(String column, String value, Boolean absent) {}

  record Column(String name, String type, boolean required, int id) {}

  record Rows(List<Column> columns, List<List<String>> rows) {}

  record Totals(long count, List<String> sums) {}

  record Commit(long id, Long parent, String operation, Map<String, String> summary) {}

  record DataFile(String path, long records, List<DeleteFile> deletes) {}

  record DeleteFile(String path, String format, long cardinality) {}

  record Ref(String type, long snapshot) {}

  record Info(
      int formatVersion,
      List<String> identifierFields,
      Map<String, Ref> refs,
      Map<String, String> properties) {}

  private final Table table;
  private final long snapshotId;

  Queries(Table table, long snapshotId) {
    this.table = table;
    this.snapshotId = snapshotId;
  }

  Rows rows(List<Equal> filter) throws IOException {
    var scan = read();
    for (Equal equal : filter) {
      scan = scan.where(expression(equal));
    }
    List<Types.NestedField> fields = schema().columns();
    List<List<String>> rows = new ArrayList<>();
    try (var records = scan.build()) {
      for (Record record : records) {
        rows.add(fields.stream().map(f -> Cells.text(f.type(), record.getField(f.name()))).toList());
      }
    }
    return new Rows(fields.stream().map(Queries::column).toList(), rows);
  }

  Totals totals(List<String> columns) throws IOException {
    BigDecimal[] sums = columns.stream().map(this::zero).toArray(BigDecimal[]::new);
    var selected = columns.isEmpty() ? List.of(schema().columns().get(0).name()) : columns;
    long count = 0;
    try (var records = read().select(selected).reuseContainers().build()) {
      for (Record record : records) {
        count++;
        for (int i = 0; i < sums.length; i++) {
          if (record.getField(columns.get(i)) instanceof Number n) {
            sums[i] = sums[i].add(n instanceof BigDecimal d ? d : BigDecimal.valueOf(n.longValue()));
          }
        }
      }
    }
    return new Totals(count, Arrays.stream(sums).map(BigDecimal::toPlainString).toList());
  }

  List<Commit> snapshots() {
    List<Commit> commits = new ArrayList<>();
    for (Snapshot s :
        snapshotId == 0
            ? SnapshotUtil.currentAncestors(table)
            : SnapshotUtil.ancestorsOf(snapshotId, table::snapshot)) {
      commits.add(new Commit(s.snapshotId(), s.parentId(), s.operation(), s.summary()));
    }
    Collections.reverse(commits);
    return commits;
  }

  List<DataFile> files() throws IOException {
    var scan = snapshotId == 0 ? table.newScan() : table.newScan().useSnapshot(snapshotId);
    List<DataFile> files = new ArrayList<>();
    try (var tasks = scan.planFiles()) {
      for (FileScanTask task : tasks) {
        var deletes = task.deletes().stream().map(Queries::deleteFile).toList();
        files.add(new DataFile(task.file().location(), task.file().recordCount(), deletes));
      }
    }
    return files;
  }

  Info info() {
    Map<String, Ref> refs = new HashMap<>();
    table.refs().forEach((name, r) -> refs.put(name, new Ref(r.isTag() ? "tag" : "branch", r.snapshotId())));
    var identifiers = table.schema().identifierFieldNames().stream().sorted().toList();
    return new Info(TableUtil.formatVersion(table), identifiers, refs, table.properties());
  }

  private IcebergGenerics.ScanBuilder read() {
    var scan = IcebergGenerics.read(table);
    return snapshotId == 0 ? scan : scan.useSnapshot(snapshotId);
  }

  private Schema schema() {
    return snapshotId == 0 ? table.schema() : SnapshotUtil.schemaFor(table, snapshotId);
  }

  private Type typeOf(String column) {
    return Objects.requireNonNull(schema().findType(column), "no column " + column);
  }

  private Expression expression(Equal equal) {
    return Boolean.TRUE.equals(equal.absent())
        ? Expressions.isNull(equal.column())
        : Expressions.equal(equal.column(), Cells.literal(typeOf(equal.column()), equal.value()));
  }

  private BigDecimal zero(String column) {
    Type type = typeOf(column);
    return switch (type.typeId()) {
      case INTEGER, LONG -> BigDecimal.ZERO;
      case DECIMAL -> BigDecimal.ZERO.setScale(((Types.DecimalType) type).scale());
      default -> throw new IllegalArgumentException("cannot sum column " + column);
    };
  }

  private static Column column(Types.NestedField field) {
    String type = field.type().toString().replace(" ", "");
    return new Column(field.name(), type, field.isRequired(), field.fieldId());
  }

  private static DeleteFile deleteFile(org.apache.iceberg.DeleteFile file) {
    String format = file.format().name().toLowerCase(Locale.ROOT);
    return new DeleteFile(file.location(), format, file.recordCount());
  }
}
