import java.io.File;
import org.semanticweb.owlapi.formats.TurtleDocumentFormat;
import org.semanticweb.owlapi.io.FileDocumentSource;
import org.semanticweb.owlapi.io.RDFParserMetaData;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.model.OWLOntology;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

/**
 * Loads Turtle files with the OWL API, and prints tab-separated lines of a file's name, a kind
 * ("axioms", "unparsed" or "violation") and a detail.
 */
public class ProfileCheck {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            File file = new File(path);
            OWLOntology ontology = OWLManager.createOWLOntologyManager()
                .loadOntologyFromOntologyDocument(
                    new FileDocumentSource(file, new TurtleDocumentFormat()));
            print(file, "axioms", ontology.getLogicalAxiomCount());
            // The profile sees only axioms, so triples that became none are reported as well.
            RDFParserMetaData parsed =
                (RDFParserMetaData) ontology.getNonnullFormat().getOntologyLoaderMetaData().get();
            parsed.getUnparsedTriples().forEach(triple -> print(file, "unparsed", triple));
            new OWL2DLProfile().checkOntology(ontology).getViolations()
                .forEach(violation -> print(file, "violation", violation));
        }
    }

    private static void print(File file, String kind, Object detail) {
        System.out.println(file.getName() + "\t" + kind + "\t" + detail.toString().replace('\n', ' '));
    }
}
