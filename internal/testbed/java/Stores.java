import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.FileIO;

/** Chooses where a catalog's files are: in S3 if its properties name an endpoint, else on disk. */
final class Stores {
  private Stores() {}

  static FileIO open(Map<String, String> properties) {
    if (properties.containsKey("s3.endpoint")) {
      return CatalogUtil.loadFileIO("org.apache.iceberg.aws.s3.S3FileIO", properties, null);
    }
    var hadoop = new Configuration(false);
    // The default file system looks for a checksum file beside every file.
    hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName());
    return new HadoopFileIO(hadoop);
  }
}
